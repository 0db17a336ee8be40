"""How the CLI turns the reason of an error into its own flags and commands."""

import re

import pytest
from client.mock_server import Failure, done
from support.needs import ROOT

CLI_WORDS = re.compile(r"--[a-z{]|noflip [a-z]+`|`noflip [a-z{]")
KEYS = ["model", "checkpoint", "dataset", "job", "kind", "update", "label_1", "role", "marker"]
KEYS += ["old_checkpoint", "new_checkpoint", "text_name", "label_name"]
KEYS += ["text_number", "label_number"]


def strings_in(source):
    """The C++ string literals, with adjacent ones joined."""
    literal = r'"(?:[^"\\\n]|\\.)*"'
    runs = re.findall(rf"(?:{literal}\s*)+", re.sub(r"""'\\?"'""", "", source))
    return ["".join(part[1:-1] for part in re.findall(literal, run)) for run in runs]


def reasons_with_advice():
    """Each reason that core/ defines, as its name and its case."""
    source = "".join(path.read_text() for path in ROOT.glob("core/*/*reasons.h"))
    definitions = re.findall(r"constexpr ErrorReason k\w+\{(.*?)\};", source, re.S)
    assert len(definitions) == source.count("constexpr ErrorReason") > 0
    return [(name, "".join(rest[1:])) for name, *rest in map(strings_in, definitions) if rest]


def advised(reason, cause="no", advice="set `field`", **metadata):
    metadata["advice"] = advice
    return Failure("INVALID_ARGUMENT", f"{cause}; {advice}", reason, metadata)


def said(server, failure):
    server.replies["GetModel"] = failure
    return server.run("status", "m", code=1).stderr


def test_core_names_no_flag_or_command_of_the_cli():
    sources = [*ROOT.glob("core/**/*.cc"), *ROOT.glob("core/**/*.h")]
    named = [
        (path.name, text)
        for path in sources
        for text in strings_in(path.read_text())
        if CLI_WORDS.search(text)
    ]
    assert sources and not named


def test_every_reason_has_advice_in_the_terms_of_the_cli(server):
    for reason, case in reasons_with_advice():
        message = said(server, advised(reason, case=case, **dict.fromkeys(KEYS, "x")))
        assert CLI_WORDS.search(message), (reason, case)
        assert "`field`" not in message and "{" not in message, message


def test_values_are_quoted_for_the_shell_and_a_cause_is_left_alone(server):
    cause = '"set `field`" and "{model}" are guesses'
    labels = {"label_1": "it's $(x)", "label_2": "-a", "label_3": "{confirm_flags}\n"}
    failure = advised("UNCONFIRMED", cause, **labels)
    assert said(server, failure).startswith(
        f"noflip: {cause}. If that is meant, release with --confirm 'it'\\''s $(x)' --confirm=-a"
        " --confirm $'{confirm_flags}\\n'; if not"
    )


@pytest.mark.parametrize(
    "failure",
    [
        advised("FROM_A_NEWER_SERVER"),
        advised("GATE", case="FROM_A_NEWER_SERVER"),
        Failure("INVALID_ARGUMENT", "no; set `field`", "NO_PINS"),
    ],
)
def test_the_advice_of_the_server_stays_where_the_cli_has_none(server, failure):
    assert said(server, failure) == "noflip: no; set `field`\n"


def test_a_failed_job_is_advised_wherever_it_is_shown(server):
    failure = advised("NO_BASE")
    error = {"message": failure.message, "reason": "NO_BASE", "metadata": failure.metadata}
    job = done(state="STATE_FAILED", error=error)
    server.replies |= {"TrainUpdate": job, "ListJobs": {"jobs": [job]}}
    failed = server.run("update", "m", "--train", "d1", code=1)
    assert failed.stderr == "noflip: job j1 failed: no; name it with --base\n"
    assert "no; name it with --base" in server.run("jobs", "list").stdout


def test_a_file_of_rows_is_advised_with_flags(server, tmp_path):
    (tmp_path / "rows.csv").write_text("text,team,queue\nhi,a,b\n")
    refusal = server.run("update", "m", "--train", "rows.csv", code=1).stderr
    assert refusal.endswith('among "text", "team" and "queue"; name one with --label-column\n')
    (tmp_path / "rows.csv").write_text("text,label\nhi,a\nho,NA\n")
    refusal = server.run("update", "m", "--train", "rows.csv", code=1).stderr
    assert 'remove it, or give --literal-labels if "NA" is a label' in refusal
    server.replies["TrainUpdate"] = done()
    warning = server.run("datasets", "add", "m", "rows.csv").stderr
    assert '"NA" on line 3; if that is a label, give --literal-labels' in warning
