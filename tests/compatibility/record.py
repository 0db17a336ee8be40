"""Records a store and an exported update in the current format, with what they must answer.

Run it once for each new format, from tests/: PYTHONPATH=.:../bench python compatibility/record.py N
Never record a format again once it is released.
"""

import json
import os
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from e2e.test_conflicts import NEW, OLD
from programs import api
from support.server import Server, wait_for
from support.tiny_models import tiny_encoder
from support.toy_parsing import parsed_rows
from support.world import OLD_LABELS, make_rows, write_rows

TEXTS = [row["text"] for row in make_rows(6, 3)]
READS = [
    ["status"],
    ["history", "m"],
    ["jobs", "show", "j2"],
    *([kind, "list", m] for kind in ("checkpoints", "updates", "datasets", "pins") for m in "msp"),
    ["predict", "s", *(row["text"] for row in NEW[:4]), "pay my bill"],
    ["predict", "p", *(row["text"] for row in parsed_rows(4, 2))],
    *(["predict", "m", *TEXTS, "--release", release] for release in ("r1", "r2", "r4")),
]


def record_others(server, folder):
    """A Fisher blend with a change of meaning and merged labels, a parser, and a deleted model."""
    old, new = write_rows(folder / "merged.jsonl", OLD), write_rows(folder / "split.jsonl", NEW)
    server.json("train", "s", "--base", "./base", "--train", old)
    flags = ["--affected", "email", "--rename", "billing=music", "--blend", "fisher"]
    assert server.json("update", "s", "--train", new, *flags)["conflicts"]["stale_dataset"]
    server.json("release", "s", "--alpha", 0.1, "--allow", "barrier")
    trees = write_rows(folder / "trees.jsonl", parsed_rows(60, 1))
    server.json("train", "p", "--base", "./base", "--train", trees)
    server.json("models", "set", "s", "--keep", 7)
    server.json("train", "gone", "--base", "./base", "--train", old, "--epochs", 1)
    server.json("models", "delete", "gone")


def keep_deleted_model(registry):
    """Puts its erasure off, so that later versions can be asked to restore it."""
    with closing(sqlite3.connect(registry)) as database, database:
        (body,) = database.execute(
            "SELECT body FROM records WHERE kind = 'deleted_model'"
        ).fetchone()
        deleted = api().DeletedModel.FromString(body)
        deleted.expire_time.FromJsonString("2200-01-01T00:00:00Z")
        database.execute(
            "UPDATE records SET body = ? WHERE kind = 'deleted_model'",
            [deleted.SerializeToString()],
        )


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
        record_others(server, folder)
        replies = [[words, server.json(*words)] for words in READS]
        slowly = ["--epochs", 200, "--batch-size", 1, "--detach"]
        job = server.json("update", "m", "--train", new, *slowly)["id"]
        wait_for(lambda: server.json("jobs", "show", job).get("progress", {}).get("fraction"))
    del replies[0][1]["deleted"]
    (folder / "replies.json").write_text(json.dumps(replies))
    (folder / "store" / "ballast").unlink()
    keep_deleted_model(folder / "store" / "registry.db")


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
