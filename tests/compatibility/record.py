"""Records a store and an exported update in the current format, with what they must answer.

Run it once for each new format, from tests/: PYTHONPATH=.:../bench python compatibility/record.py N
Never record a format again once it is released.
"""

import json
import os
import sys
import tarfile
import tempfile
from pathlib import Path

from support.server import Server, wait_for
from support.tiny_models import tiny_encoder
from support.world import OLD_LABELS, make_rows, write_rows

TEXTS = [row["text"] for row in make_rows(6, 3)]
READS = [
    ["status"],
    ["history", "m"],
    ["jobs", "show", "j2"],
    *([kind, "list", "m"] for kind in ("checkpoints", "updates", "datasets", "pins")),
    *(["predict", "m", *TEXTS, "--release", release] for release in ("r1", "r2", "r4")),
]


def record(folder):
    small = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    os.chdir(folder)
    tiny_encoder(folder / "base", **small)
    old = write_rows(folder / "old.jsonl", make_rows(40, 1, OLD_LABELS))
    new = write_rows(folder / "new.jsonl", make_rows(40, 2))
    with Server(folder / "store", "--save-every", 0, env={"NOFLIP_CALLER": "recorder"}) as server:
        server.json("train", "m", "--base", "./base", "--train", old, "--tag", "build=1")
        server.json("update", "m", "--train", new)
        server.json("release", "m", "--alpha", 0.3, "--request-id", "first-release")
        server.json("retune", "m", "--alpha", 0.62, "--reason", "a complaint")
        server.json("rollback", "m")
        server.json("pins", "add", "m", TEXTS[0], "--label", "weather", "--override")
        server.json("models", "set", "m", "--max-nfr", 0.5, "--min-score", 0.1, "--keep-texts", 5)
        server.json("feedback", "m", TEXTS[1], "--label", "billing")
        server.json("predict", "m", *TEXTS)
        server.json("updates", "export", "m", folder / "update")
        replies = [[words, server.json(*words)] for words in READS]
        slowly = ["--epochs", 200, "--batch-size", 1, "--detach"]
        job = server.json("update", "m", "--train", new, *slowly)["id"]
        wait_for(lambda: server.json("jobs", "show", job).get("progress", {}).get("fraction"))
    (folder / "replies.json").write_text(json.dumps(replies))


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
        with tarfile.open(
            Path(__file__).resolve().with_name(f"format-{sys.argv[1]}.tar.xz"), "w:xz"
        ) as out:
            for name in ("store", "update", "replies.json"):
                out.add(Path(scratch) / name, name, filter=without_owner)
