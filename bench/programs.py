"""Drives the built programs, for the benchmarks and the end-to-end tests."""

import importlib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(os.environ.get("NOFLIP_BIN", ROOT / "build" / "bin"))


def _environment(extra: Mapping[str, str]) -> dict[str, str]:
    """The caller's own NOFLIP_* settings must not point these programs anywhere else."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name == "NOFLIP_CACHE" or not name.startswith("NOFLIP_")
    }
    return inherited | dict(extra)


class Server:
    """A noflip-server on free loopback ports, which it keeps over restarts."""

    launcher: Sequence[str] = ()  # A command that ends by becoming the server.

    def __init__(self, data: Path, *flags: object, env: Mapping[str, str] | None = None) -> None:
        self.data = data
        self.log = data.with_name(data.name + ".log")
        self.flags = [str(flag) for flag in flags]
        self.env = _environment(env or {})
        self.address = self.metrics_address = self.http_address = "127.0.0.1:0"
        self.start()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        where = ["--data", str(self.data), "--listen", self.address]
        where += ["--metrics", self.metrics_address, "--http", self.http_address]
        self.data.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*self.launcher, str(BIN / "noflip-server"), *where, *self.flags],
                stderr=log,
                env=self.env,
            )
        ready = re.compile(
            r"listening on (\S+), with metrics on (\S+) and the console at \w+://(\S+)"
        )
        while not (found := ready.search(self.log.read_text(errors="replace"))):
            if self.process.poll() is not None:
                raise RuntimeError(self.log.read_text(errors="replace"))
            time.sleep(0.01)
        self.address, self.metrics_address, self.http_address = found.groups()

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(timeout=120)

    def run(self, *words: object, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs a command of the CLI, whatever its exit code."""
        command = [str(BIN / "noflip"), "--server", self.address, *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, env=self.env, **options)

    def json(self, *words: object, code: int = 0) -> Any:
        """The result of a command that must exit with `code`."""
        done = self.run("--json", *words)
        if done.returncode != code:
            raise RuntimeError(f"noflip {words} exited with {done.returncode}: {done.stderr}")
        return json.loads(done.stdout)


@cache
def python_package() -> Path:
    """Makes this checkout's package `noflip` importable, and returns its entry for PYTHONPATH."""
    folder = ROOT / "python"
    subprocess.run([sys.executable, folder / "codegen" / "generate.py"], check=True)
    sys.path.insert(0, str(folder))
    return folder


@cache
def api() -> SimpleNamespace:
    """Every message and stub of the API, as the Python package has them."""
    names: dict[str, Any] = {}
    for module in sorted((python_package() / "noflip" / "v1").glob("*_pb2*.py")):
        names |= vars(importlib.import_module(f"noflip.v1.{module.stem}"))
    return SimpleNamespace(**{name: value for name, value in names.items() if name[0].isupper()})
