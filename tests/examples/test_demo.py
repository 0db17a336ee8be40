"""scripts/demo, with the real encoder, and the sample that it runs on."""

import os
import re
import shlex
import subprocess

from support.needs import ROOT, hub_folder
from support.world import read_rows

SAMPLE = {path.stem: read_rows(path) for path in ROOT.glob("examples/support/*.jsonl")}


def test_no_text_or_id_of_the_sample_occurs_twice():
    rows = [row for file in SAMPLE.values() for row in file]
    assert (
        len({row["text"].lower() for row in rows}) == len({row["id"] for row in rows}) == len(rows)
    )
    assert not any(set(row["text"]) & set('"\\<>') for row in rows), "the demo reads no escapes"


def test_the_demo_tells_its_story_and_cleans_up(tmp_path):
    hub_folder("sentence-transformers/all-MiniLM-L6-v2")
    env = os.environ | {"TMPDIR": str(tmp_path), "NOFLIP_JSON": "1"}
    done = subprocess.run([ROOT / "scripts" / "demo"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    _, *parts = re.split(r"^\$ noflip (.*)$", done.stdout, flags=re.M)
    commands, outputs = [shlex.split(line) for line in parts[::2]], parts[1::2]
    names = [command[0] for command in commands]
    assert names[:5] == ["train", "update", "evaluate", "release", "sweep"]
    assert float(re.search(r"dev accuracy +([\d.]+)%", outputs[0])[1]) > 75
    assert names[-5:] == ["predict", "explain", "fix", "predict", "history"]

    _, _, text, _, label = commands[-4]
    assert (text, label) in {(row["text"], row["label"]) for row in SAMPLE["new_dev"]}
    before, after = (re.findall(r"^ *(\w+) +[01]\.\d", outputs[i], re.M) for i in (-5, -2))
    assert before != [label] and after == [label, label]
    assert "With your own files" in outputs[-1]
    assert list(tmp_path.glob("noflip-demo.*")) == []
