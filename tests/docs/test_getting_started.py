"""Types the tutorial's commands into one shell, and compares their output with the page."""

import os
import re
import subprocess
from pathlib import Path

from programs import BIN
from support.needs import ROOT, hub_folder
from support.services import free_ports

PAGE = (ROOT / "docs" / "getting-started.md").read_text()
TRANSCRIPT = "".join(re.findall(r"^```console\n(.*?)^```", PAGE, re.M | re.S))
_, *PARTS = re.split(r"^\$ ((?:.*\\\n)*.*)\n", TRANSCRIPT, flags=re.M)
COMMANDS, SHOWN = PARTS[::2], PARTS[1::2]
SEPARATOR = "=== next command ==="
# Whatever fails, the server does not outlive the shell.
PROLOGUE = "exec 2>&1; trap 'kill $! 2>/dev/null || true; wait' EXIT"
AWAIT_SERVER = "until noflip-server health >/dev/null 2>&1; do kill -0 $!; sleep 0.1; done"


def without_figures(text):
    return re.sub(r" *\b\d+(\.\d+)?", " N", text)


def matches(shown, output):
    """A line of three dots on the page stands for any number of lines."""
    # The page's figures are from AVX2. Training rounds differently with AVX-512.
    if "avx512f" in Path("/proc/cpuinfo").read_text():
        shown, output = without_figures(shown), without_figures(output)
    lines = shown.splitlines(keepends=True)
    pattern = "".join(r"(?:.*\n)*?" if line == "...\n" else re.escape(line) for line in lines)
    return re.fullmatch(pattern, output)


def test_the_tutorial_prints_what_the_page_shows(tmp_path):
    hub_folder("sentence-transformers/all-MiniLM-L6-v2")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "bin").symlink_to(BIN)
    address, metrics = (f"127.0.0.1:{port}" for port in free_ports(2))
    env = {
        name: value
        for name, value in os.environ.items()
        if name == "NOFLIP_CACHE" or not name.startswith("NOFLIP_")
    }
    env |= {"NOFLIP_LISTEN": address, "NOFLIP_SERVER": address, "NOFLIP_METRICS": metrics}
    script = [PROLOGUE]
    for command in COMMANDS:
        script += [command, AWAIT_SERVER if command.endswith("&") else "", f"echo '{SEPARATOR}'"]

    done = subprocess.run(
        ["bash", "-ec", "\n".join(script)], cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True
    )

    assert done.returncode == 0, done.stdout
    *outputs, _ = done.stdout.split(SEPARATOR + "\n")
    for command, shown, output in zip(COMMANDS, SHOWN, outputs, strict=True):
        assert matches(shown, output), f"$ {command}\n{output}\nThe page shows:\n{shown}"
    assert (tmp_path / "report.html").stat().st_size > 0
