"""The reference names every command, flag and variable that the programs' help does."""

import re
import subprocess

from programs import BIN, ROOT

REFERENCE = ROOT / "docs" / "reference"


def help_of(program, *command):
    return subprocess.check_output([BIN / program, *command, "--help"], text=True)


def settings_in(text):
    return set(re.findall(r"--[a-z][a-z-]*|NOFLIP_[A-Z_]+", text))


def commands_in(text):
    section = re.search(r"^(?:Commands|SUBCOMMANDS):\n(.*?)(?:\n\n|\Z)", text, re.M | re.S)
    return re.findall(r"^  ([a-z]+) ", section[1], re.M) if section else []


def every_help(program, *command):
    """The help of a command and of all those below it, by their words."""
    helps = {command: help_of(program, *command)}
    for name in commands_in(helps[command]):
        helps |= every_help(program, *command, name)
    return helps


def undocumented(helps, page):
    words = set(re.findall(r"[a-z]+", " ".join(re.findall(r"`[^`]+`", page))))
    commands = {word for command in helps for word in command}
    return (commands - words) | (settings_in("".join(helps.values())) - settings_in(page))


def test_the_cli_page_is_complete():
    helps = every_help("noflip")
    assert ("pins", "add") in helps
    page = (REFERENCE / "cli.md").read_text().replace("```", "`")
    assert undocumented(helps, page) == set()


def test_the_server_page_is_complete():
    helps = every_help("noflip-server")
    assert ("tokens", "add") in helps
    page = (REFERENCE / "server.md").read_text().replace("```", "`")
    assert undocumented(helps, page) == set()
