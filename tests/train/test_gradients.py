"""Compares gradients, and the Fisher information, with those of transformers."""

import pytest
import torch
from support.one_batch import FORMS, Problem
from support.tiny_models import FAMILIES


@pytest.mark.parametrize("family", FAMILIES)
def test_gradients(tmp_path, family):
    problem = Problem(tmp_path, family, count=48)  # Too many tokens for one pass.
    problem.loss(problem.model(**problem.encode(problem.texts)).logits).backward()
    expected = {name: weight.grad for name, weight in problem.model.named_parameters()}
    for form in FORMS:
        torch.testing.assert_close(problem.probe(form, "gradients"), expected, rtol=0, atol=1e-5)


def test_fisher_squares_each_row_s_own_gradient_without_dropout(tmp_path):
    problem = Problem(tmp_path)
    config = tmp_path / "config.json"
    with_dropout = config.read_text().replace('dropout_prob": 0.0', 'dropout_prob": 0.3')
    assert with_dropout != config.read_text()
    config.write_text(with_dropout)
    for form in FORMS:
        measured = problem.probe(form, "fisher")
        torch.testing.assert_close(measured, problem.fisher(), rtol=1e-3, atol=1e-5)
