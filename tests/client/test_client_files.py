"""Rows and folders on their way to and from the server."""

import base64
import json
import os
from pathlib import Path

import pytest
from client.mock_server import Failure, done


def chunk(path, data):
    return {"path": path, "data": base64.b64encode(data).decode()}


def uploaded(server):
    files = {}
    for request in server.requests("UploadFiles")[0]:
        path, data = request["chunk"]["path"], base64.b64decode(request["chunk"].get("data", ""))
        files[path] = files.get(path, b"") + data
    return files


def save(folder, files):
    for name, data in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(data)


def test_rows_above_the_message_limit_are_streamed_in_order(server):
    server.replies |= {"UploadRows": {"id": "up"}, "TrainUpdate": done()}
    texts = [f"{i} {'x' * 1000}" for i in range(6000)]
    Path("big.csv").write_text("text,label\n" + "".join(f"{text},a\n" for text in texts))
    server.run("update", "m", "--train", "big.csv")
    assert [
        row["text"] for part in server.requests("UploadRows")[0] for row in part["rows"]
    ] == texts
    assert server.requests("TrainUpdate")[0]["train"] == [{"upload": "up", "name": "big.csv"}]


def test_of_a_folder_only_what_a_model_needs_is_uploaded(server):
    server.replies |= {"UploadFiles": {"id": "up"}, "ImportCheckpoint": done()}
    needed = {"config.json": b"{}", "tokenizer.json": b"", "model.safetensors": os.urandom(5 << 20)}
    save("model", needed | {"optimizer.pt": b"1", "keys.json": b"2", "run/model.safetensors": b"3"})
    server.run("import", "m", "model")
    assert uploaded(server) == needed
    assert server.requests("ImportCheckpoint")[0]["source"] == {"upload": "up", "name": "model"}


@pytest.mark.parametrize(
    ("source", "words"),
    [("./none", "neither a folder"), ("rows.csv", "is a file"), (".", "no config.json")],
)
def test_what_is_no_model_is_refused_before_any_call(server, source, words):
    assert words in server.run("import", "m", source, code=1).stderr
    assert server.calls == []


def test_an_exported_update_goes_back_as_it_came(server):
    manifest = json.dumps({"files": {"old/w": "digest"}}).encode()
    parts = [chunk("update.json", manifest), chunk("old/w", b"ab"), chunk("old/w", b"cd")]
    server.replies |= {"ExportUpdate": parts, "ImportUpdate": done()}
    assert server.json("updates", "export", "m", "a/b/")["files"] == ["update.json", "old/w"]
    save("a/b", {"notes.txt": b"private"})
    server.run("updates", "import", "m", "a/b")
    assert uploaded(server) == {"update.json": manifest, "old/w": b"abcd"}

    save("a/b", {"update.json": b'{"files": {"../../rows.csv": ""}}'})
    assert "outside the folder" in server.run("updates", "import", "m", "a/b", code=1).stderr


@pytest.mark.parametrize("end", [Failure("DATA_LOSS", "damaged"), chunk("../escaped", b"x")])
def test_an_export_that_breaks_off_leaves_nothing(server, end):
    server.replies["ExportBlend"] = [chunk("a", b"1"), chunk("b", b"2"), end]
    server.run("export", "m", "out", code=1)
    assert os.listdir() == ["rows.csv"]


def test_an_export_fills_an_empty_folder_and_no_other(server):
    server.replies["ExportBlend"] = [chunk("a", b"1")]
    os.mkdir("out")
    server.run("export", "m", ".", cwd="out")
    server.replies["ExportBlend"] = [chunk("a", b"2")]
    assert "not an empty folder" in server.run("export", "m", "out", code=1).stderr
    assert os.listdir("out") == ["a"] and Path("out/a").read_bytes() == b"1"


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl"])
def test_an_exported_dataset_reads_back_and_is_not_overwritten(server, name):
    rows = [{"id": "1", "text": '=cmd("é")\n', "label": "@a"}, {"text": "'-, unlabelled"}]
    server.replies["ListRows"] = {"rows": rows}
    server.run("datasets", "export", "d1", name)
    server.run("datasets", "add", "m", name)
    assert server.requests("CreateDataset")[0]["sources"][0]["rows"]["rows"] == rows
    assert "exists" in server.run("datasets", "export", "d1", name, code=1).stderr


@pytest.mark.parametrize(
    "words",
    [["update", "m", "--train"], ["feedback", "m", "--file"], ["datasets", "add", "m"]],
)
def test_what_was_read_is_said_in_one_line_and_in_the_json(server, words):
    server.replies["TrainUpdate"] = done(update={"id": "u1"})
    Path("log.csv").write_text("query,intent,answer\na,x,accept\nb,y,accept\nc,y,reject\n")
    result = server.run("--json", *words, "log.csv")
    assert result.stderr.splitlines()[0] == (
        'Read log.csv (table, text from "query", label from "intent"): '
        "2 rows, 2 labels; left out 1 rejected row"
    )
    assert json.loads(result.stdout)["files_read"] == [
        {
            "file": "log.csv",
            "format": "table",
            "text_column": "query",
            "label_column": "intent",
            "rows": 2,
            "labelled_rows": 2,
            "labels": 2,
            "left_out": {"rejected_rows": 1},
        }
    ]


def test_the_flags_settle_an_encoding_and_a_label_that_looks_missing(server):
    Path("old.csv").write_bytes("text,label\nпривет,NA\n".encode("cp1251"))
    assert (
        "line 2: not valid UTF-8" in server.run("predict", "m", "--file", "old.csv", code=1).stderr
    )
    server.run("predict", "m", "--file", "old.csv", "--encoding", "windows-1251")
    assert server.requests("Predict")[0]["texts"] == ["привет"]
    server.run("datasets", "add", "m", "old.csv", "--encoding", "cp1251", "--literal-labels")
    rows = server.requests("CreateDataset")[0]["sources"][0]["rows"]["rows"]
    assert rows == [{"text": "привет", "label": "NA"}]


def test_a_file_past_a_limit_is_refused_in_little_memory(server):
    Path("long.csv").write_text("text,label\n" + "a,b\n" * 5_000_001)
    with open("large.csv", "wb") as sparse:
        sparse.truncate((1 << 30) + 1)
    # A shell sets the limit, since preexec_fn is not safe while the mock server's threads run.
    limit = ["sh", "-c", f'ulimit -d {256 << 10} && exec "$@"', "sh"]
    for name, cause in [("long.csv", "more than 5000000 rows"), ("large.csv", "1024 MiB")]:
        assert cause in server.run("update", "m", "--train", name, code=1, wrapper=limit).stderr
    assert server.calls == []
