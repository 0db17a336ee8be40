"""What the reader's tests cannot see: files on their way through the CLI into a model."""

import gzip

from support.tiny_models import tiny_classifier
from support.world import read_rows, write_rows


def test_a_piped_export_with_its_own_names_counts_as_the_clean_file(world, pending, tmp_path):
    lines = ["sep=;", "Tickets für Mai", "", "Nr;Anfrage;Team"]
    lines += [f"{r['id']};{r['text']};{r['label'].title()} " for r in read_rows(world.test)]
    export = tmp_path / "export"
    export.write_bytes(gzip.compress("\r\n".join(lines).encode("utf-16")))
    columns = ["--text-column", "anfrage", "--label-column", "team"]
    with export.open("rb") as piped:
        done = pending.run("datasets", "add", "m", "-", *columns, stdin=piped)
    assert "standard input: skipped 1 title row, on line 2" in done.stderr
    dataset = pending.json("datasets", "list", "m")["datasets"][0]["id"]
    clean, saved = (pending.json("sweep", "m", "--data", rows) for rows in (world.test, dataset))
    assert saved["points"] == clean["points"]
    assert any('"Alarm" as "alarm"' in warning for warning in saved["warnings"])


def test_a_whole_number_is_one_label_between_a_checkpoint_and_a_file(start, tmp_path):
    server = start(empty=True)
    server.json("import", "m", tiny_classifier(tmp_path / "floats", ["0.0", "1.0", "2.0"]))
    texts = ["wake me", "play a song", "pay my bill"]
    answers = [answer["label"] for answer in server.json("predict", "m", *texts)["predictions"]]
    rows = [{"text": t, "label": int(float(a))} for t, a in zip(texts, answers, strict=True)]
    result = server.json("evaluate", "m", "--data", write_rows(tmp_path / "rows.jsonl", rows))
    assert result["correct"] == 3


def test_rows_that_either_side_was_trained_on_are_named(world, released, tmp_path):
    def warnings(*words):
        return " ".join(released.json(*words)["warnings"])

    rows = read_rows(world.new_train)[:7] + read_rows(world.test)[:13]
    mixed = write_rows(tmp_path / "mixed.jsonl", rows)
    seen = "left out for being trained on: 7 of 20 rows"
    assert seen in warnings("sweep", "m", "--data", mixed)
    assert seen in warnings("evaluate", "m", "--data", mixed)
    old = ["evaluate", "m", "--data", mixed, "--release", "r1"]
    assert "trained on" not in warnings(*old)
    assert seen in warnings(*old, "--baseline", "r2")
    update = ["update", "m", "--train", world.more_train, "--dev", mixed, "--epochs", 1]
    assert "7 texts left dev for being trained on" in warnings(*update)
