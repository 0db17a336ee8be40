"""Compares gradients, and the Fisher information, with those of transformers."""

import pytest
import torch
from support.family_variants import variants
from support.one_batch import FORMS, Problem
from support.tiny_models import FAMILIES


def assert_gradients_agree(problem):
    problem.loss(problem.model(**problem.encode(problem.texts)).logits).backward()
    expected = {name: weight.grad for name, weight in problem.model.named_parameters()}
    for form in FORMS:
        torch.testing.assert_close(problem.probe(form, "gradients"), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_gradients(tmp_path, family):
    assert_gradients_agree(Problem(tmp_path, family, count=48))  # Too many tokens for one pass.


@variants
def test_gradients_of_variants(tmp_path, family, settings):
    assert_gradients_agree(Problem(tmp_path, family, **settings))


@pytest.mark.parametrize("family", ["deberta-v2", "modernbert"])
def test_gradients_of_texts_that_attention_takes_in_blocks(tmp_path, family):
    problem = Problem(tmp_path, family, count=5, words=900, max_position_embeddings=700)
    assert problem.encode(problem.texts)["input_ids"].shape[1] > 512
    assert_gradients_agree(problem)


def test_fisher_squares_each_row_s_own_gradient_without_dropout(tmp_path):
    problem = Problem(tmp_path)
    config = tmp_path / "config.json"
    with_dropout = config.read_text().replace('dropout_prob": 0.0', 'dropout_prob": 0.3')
    assert with_dropout != config.read_text()
    config.write_text(with_dropout)
    for form in FORMS:
        measured = problem.probe(form, "fisher")
        torch.testing.assert_close(measured, problem.fisher(), rtol=1e-3, atol=1e-5)
