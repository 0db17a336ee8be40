"""The benchmarks' data folder and their page. No benchmark is run."""

import re
import subprocess
import sys

import conflict_cases
import conflict_tables
import default_tables
import encoder_tables
import method_tables
import on_call_tables
import pages
import pytest
import tagging
from inputs import DataFolder
from programs import ROOT
from support.needs import shared_data


def refusal_of(benchmark, *words):
    command = [sys.executable, ROOT / "bench" / f"{benchmark}.py", *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    "benchmark", ["default", "encoders", "on_call", "methods", "conflicts", "serving", "retune"]
)
def test_a_missing_folder_or_file_is_named(benchmark, tmp_path):
    assert re.search("error:.*--data", refusal_of(benchmark))
    absent = tmp_path / "absent"
    assert f"there is no folder {absent}" in refusal_of(benchmark, "--data", absent)
    assert re.fullmatch(
        rf"there is no {re.escape(str(tmp_path))}/\S+.*; docs/benchmarks.md says how .*\n",
        refusal_of(benchmark, "--data", tmp_path),
    )


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("test.jsonl", '{"text": "hi", "label": 40}\n', 'row 1 .* no string under "label"'),
        ("test.jsonl", "{", "cannot be read"),
        ("test.csv", "text,category\nhi,greet\n", 'row 1 .* no string under "label"'),
    ],
)
def test_a_file_in_its_sources_layout_is_refused(tmp_path, name, content, fault):
    (tmp_path / name).write_text(content)
    with pytest.raises(SystemExit, match=fault):
        DataFolder(tmp_path).rows("test")


def test_the_public_data_gives_the_cases_of_changed_labels():
    folder = DataFolder(shared_data())
    arrival = conflict_cases.top(folder, "arrival")
    assert [len(rows) for rows in (arrival.new, *arrival.tests.values())] == [100] * 4
    stale_rows = conflict_tables.result("massive", "default")["stale"]
    assert len(conflict_cases.massive_split(folder).truth) == stale_rows


def test_only_slots_without_an_intent_become_entities():
    tree = "[IN:GO to [SL:TO [IN:PLACE [SL:WHOSE my ] home ] ] [SL:WHEN at 5 ] ]"
    entities = [[3, 5, "WHOSE"], [11, 15, "WHEN"]]
    assert tagging.slots_of(tree) == {"text": "to my home at 5", "entities": entities}


def test_the_page_has_the_tables_of_the_stored_results(tmp_path, monkeypatch):
    page = pages.PAGE.read_text()
    tables = (
        default_tables.TABLES
        | encoder_tables.TABLES
        | on_call_tables.TABLES
        | method_tables.TABLES
        | conflict_tables.TABLES
        | tagging.TABLES
    )
    monkeypatch.setattr(pages, "PAGE", tmp_path / "page.md")
    pages.PAGE.write_text(page)
    pages.write_tables(dict.fromkeys(tables, lambda: "| outdated |"))
    assert pages.PAGE.read_text().count("| outdated |") == len(tables)
    pages.write_tables(tables)
    assert pages.PAGE.read_text() == page
