"""What is typed becomes the right request, or a usage error and no request."""

import re
import shlex

import pytest
from client.mock_server import Failure, MockServer, done

FILE = {"name": "rows.csv", "rows": {"rows": [{"text": "hi", "label": "a"}]}}
D3 = {"name": "d3", "dataset": "d3"}
PAGE = {"page_size": 1000}

REQUESTS = [
    (
        "train m --base o/n@v --train rows.csv --train d3 --dev d3 --seed 0 --epochs 2 --tag a=b=c",
        "Train",
        {
            "base": {"repo": "o/n@v"},
            "train": [FILE, D3],
            "dev": [D3],
            "recipe": {"seed": 0, "epochs": 2},
            "tags": {"a": "b=c"},
        },
    ),
    (
        "import m o/n --dev rows.csv --labels - --request-id 7",
        "ImportCheckpoint",
        {
            "source": {"repo": "o/n"},
            "dev": [FILE],
            "labels": ["yes, please", "no"],
            "request_id": "7",
        },
    ),
    (
        "update m --train d3 --only --method varied --alpha-rule threshold"
        " --max-nfr 0 --reason=--why",
        "TrainUpdate",
        {
            "train": [D3],
            "merge": "MERGE_ONLY",
            "recipe": {"method": "varied"},
            "gate": {"max_nfr": 0},
            "alpha_rule": "ALPHA_RULE_THRESHOLD",
            "reason": "--why",
        },
    ),
    (
        "pair m live v3 --dev d3 --auto-release --min-accuracy 0.8 --confidence 0.95",
        "Pair",
        {
            "old_checkpoint": "live",
            "new_checkpoint": "v3",
            "dev": [D3],
            "auto_release": True,
            "gate": {"min_accuracy": 0.8, "confidence": 0.95},
        },
    ),
    (
        "sweep m --data d3 --update u2 --alphas 0,.25,1",
        "RunSweep",
        {"data": [D3], "update": "u2", "alphas": [0, 0.25, 1]},
    ),
    (
        "evaluate m --data d3 --release r4 --alpha 0 --baseline r1",
        "Evaluate",
        {"data": [D3], "release": "r4", "alpha": 0, "baseline": "r1", "gate": {}},
    ),
    (
        "release m --checkpoint v2 --allow stale,pins --etag mine",
        "CreateRelease",
        {"checkpoint": "v2", "allow": ["ALLOW_STALE", "ALLOW_PINS"], "etag": "mine", "gate": {}},
    ),
    ("retune m --alpha 0", "Retune", {"alpha": 0, "etag": "seen"}),
    ("retune m --fix-pins --request-id 7", "Retune", {"fix_pins": True, "request_id": "7"}),
    ("rollback m --to r1 --dry-run", "Rollback", {"release": "r1", "validate_only": True}),
    (
        "predict m '[a,b]' ++ '' {} status --top-k 2 -- -x --json --",
        "Predict",
        {"texts": ["[a,b]", "++", "", "{}", "status", "-x", "--json", "--"], "top_k": 2},
    ),
    ("predict m --file -", "Predict", {"texts": ["yes, please", "no"]}),
    ("explain m --label '[x]' -- '-5 today'", "Explain", {"text": "-5 today", "label": "[x]"}),
    (
        "feedback m hi --label a --source sample --release r2",
        "SendFeedback",
        {"rows": FILE["rows"]["rows"], "source": "SOURCE_SAMPLE", "release": "r2"},
    ),
    (
        "pins add m hi --label a --override",
        "CreatePins",
        {"rows": {"rows": FILE["rows"]}, "override": True},
    ),
    ("pins add m --file rows.csv --reason why", "CreatePins", {"rows": FILE, "reason": "why"}),
    ("datasets add m rows.csv d3", "CreateDataset", {"sources": [FILE, D3]}),
    (
        "datasets add m --from traffic",
        "CreateDataset",
        {"sources": [{"name": "traffic", "collected": "COLLECTED_TRAFFIC"}]},
    ),
    (
        "models set m --max-nfr none --keep-texts 5",
        "UpdateModel",
        {"model": {"name": "m", "keep_texts": 5}, "update_mask": "maxNfr,keepTexts"},
    ),
    ("history m", "ListReleases", PAGE),
    *[
        (f"{noun}s list m", f"List{noun.title()}s", PAGE)
        for noun in ("pin", "job", "checkpoint", "update", "dataset")
    ],
    *[
        (f"{noun}s {verb} m x1", f"{method}{noun.title()}", {"id": "x1"})
        for noun in ("pin", "checkpoint", "update")
        for verb, method in (("show", "Get"), ("delete", "Delete"))
    ],
]


@pytest.mark.parametrize(("line", "method", "fields"), REQUESTS, ids=[r[0] for r in REQUESTS])
def test_a_command_sends_its_request(server, line, method, fields):
    server.replies["GetModel"] = {"etag": "seen"}
    words = shlex.split(line)
    if words[0] in ("train", "import", "update", "pair", "sweep", "evaluate"):
        words.append("--detach")
    server.run(*words, stdin="yes, please\nno\n")
    assert server.calls[-1] == (method, {"model": "m", **fields})


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("status", ("ListModels", PAGE)),
        ("status m", ("GetModel", {"name": "m"})),
        ("models list", ("ListModels", PAGE)),
        ("models delete m --etag e", ("DeleteModel", {"name": "m", "etag": "e"})),
        ("jobs list", ("ListJobs", PAGE)),
        ("jobs show j1", ("GetJob", {"id": "j1"})),
        ("jobs cancel j1", ("CancelJob", {"id": "j1"})),
        ("datasets show d1", ("GetDataset", {"id": "d1"})),
        ("datasets delete d1", ("DeleteDataset", {"id": "d1"})),
    ],
)
def test_a_command_outside_a_model_sends_its_request(server, line, call):
    server.run(*line.split())
    assert server.calls == [call]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "no command given"),
        ("relase m", 'unknown command "relase"'),
        ("pins", "See: noflip pins --help"),
        ("train m --train rows.csv", "--base is missing"),
        ("retune m", "give --alpha or --fix-pins"),
        ("retune m --alpha 1.5", 'from 0 to 1, not "1.5"'),
        ("retune m --alpha nan", 'from 0 to 1, not "nan"'),
        ("retune m --alpha -0.1", 'from 0 to 1, not "-0.1"'),
        ("retune m --alpha 0 --alpha 1", "more than once"),
        ("retune m --alpha 0 --reason --dry-run", "--reason has no value"),
        ("retune m --alpha 0 --dry-run=false", "dry-run"),
        ("release m --update ''", "--update is empty"),
        ("release m --update u1 --release r1", "not both"),
        ("release m --allow everything", "stale or pins"),
        ("update m --train d1 --epochs 1.5", "a whole number"),
        ("update m --train d1 --tag x", "KEY=VALUE"),
        ("predict m -x", "goes after --"),
        ("predict m \udcff", "not valid UTF-8"),
        ("explain m cancel my order", "needs quotes"),
        ("pins add m hi", "TEXT needs --label"),
        ("models set m", "give --max-nfr"),
    ],
)
def test_wrong_usage_exits_2_and_sends_nothing(server, line, words):
    result = server.run(*shlex.split(line), code=2)
    assert words in result.stderr
    assert (result.stdout, server.calls) == ("", [])


def test_every_command_has_help_with_an_example_of_itself(stopped):
    pending, seen = [[]], 0
    while pending:
        path = pending.pop()
        text = stopped.run(*path, "--help").stdout
        assert " ".join(path) in text.split("Examples:")[1]
        listed = text.partition("Commands:")[2].partition("\n\n")[0]
        pending += [[*path, name] for name in re.findall(r"^  ([a-z]+) ", listed, re.M)]
        seen += 1
    assert seen > 40
    assert re.fullmatch(r"noflip \d+\.\d+\.\d+\n", stopped.run("--version").stdout)


def test_help_defines_alpha_and_negative_flips(stopped):
    text = " ".join(stopped.run("--help").stdout.split())
    assert "A negative flip is a text that" in text and "Alpha says how firmly it holds" in text


def test_global_flags_come_anywhere_and_win_over_their_variables(server):
    env = {"NOFLIP_CALLER": "nächtlich", "NOFLIP_JSON": "1", "NOFLIP_REQUEST_ID": "9"}
    assert server.run("pins", "delete", "m", "p1", env=env).stdout.strip() == "{}"
    server.run("pins", "--caller", "ci", "delete", "m", "p1", "--request-id", "8", env=env)
    assert "Deleted" in server.run("pins", "delete", "m", "p1", env={"NOFLIP_JSON": "0"}).stdout
    assert server.callers[:2] == ["nächtlich", "ci"] and "@" in server.callers[2]
    assert [request.get("request_id") for _, request in server.calls] == ["9", "8", None]


def test_a_local_server_is_reached_past_a_proxy(server):
    closed = MockServer()
    with closed.holder:
        server.run("status", env={"http_proxy": f"http://{closed.address}"})
    assert server.requests("ListModels")


@pytest.mark.parametrize(
    ("reason", "code"),
    [(check, 3) for check in ("GATE", "STALE", "PINS", "BARRIER", "UNCONFIRMED")]
    + [("NO_PINS", 1), ("", 1)],
)
def test_only_a_check_that_says_no_exits_3(server, reason, code):
    server.replies["CreateRelease"] = Failure("FAILED_PRECONDITION", "no: \x1b[2J", reason)
    result = server.run("release", "m", "--json", code=code)
    assert (result.stdout, result.stderr) == ("", "noflip: no: \\x1b[2J\n")


def test_a_bad_file_starts_no_job(server):
    server.replies["TrainUpdate"] = done()
    result = server.run("update", "m", "--train", "-", stdin="text,team\nhi,a\n", code=1)
    assert "standard input: line 1: no label column" in result.stderr
    assert server.calls == []
    server.run("update", "m", "--train", "-", "--label-column", "team", stdin="text,team\nhi,a\n")
    assert server.requests("TrainUpdate")[0]["train"][0]["rows"] == FILE["rows"]
