"""Runs clang-tidy on C++ sources of the build tree.

The build's precompiled headers are GCC's, so this makes clang's own, which halves the time. Where
every source of a unity batch is asked for, the batch is checked as one file.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path("build").resolve()
PRECOMPILED = re.compile(r"-Winvalid-pch (?:-x c\+\+-header )?-include (\S+)")


def clang_flags(command: str) -> list[str]:
    """The flags of a GCC command, for a clang that uses the same standard library."""
    compiler, *flags = shlex.split(PRECOMPILED.sub("", command).split(" -o ")[0])
    prefix, target = Path(compiler).parents[1], Path(compiler).name.removesuffix("-g++")
    toolchain = [f"--gcc-toolchain={prefix}", f"--sysroot={prefix / target / 'sysroot'}"]
    return [*flags, *toolchain, f"--target={target}", f"-isystem{prefix / 'include'}"]


def header_of(command: str) -> str | None:
    found = PRECOMPILED.search(command)
    return found[1] if found else None


def main() -> int:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {entry["file"]: entry["command"] for entry in entries}
    sources = {str(Path(name).resolve()) for name in sys.argv[1:]}
    for batch in [file for file in commands if "/Unity/" in file]:
        members = set(re.findall(r'#include "(.*)"', Path(batch).read_text()))
        commands |= dict.fromkeys(members, commands[batch])
        if members <= sources:
            sources = sources - members | {batch}
    if unbuilt := sorted(sources - commands.keys()):
        sys.exit(f"{unbuilt[0]} is not in the build; run scripts/build first")

    def precompile(header: str) -> None:
        command = ["clang++-22", *clang_flags(commands[header + ".cxx"]), "-w", "-x", "c++-header"]
        command += ["-fpch-instantiate-templates", header, "-o", header + ".tidy"]
        subprocess.run(command, check=True)

    def is_clean(source: str) -> bool:
        flags = clang_flags(commands[source])
        if header := header_of(commands[source]):
            flags += ["-include-pch", header + ".tidy"]
        tidy = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", source, "--", *flags]
        done = subprocess.run(tidy, capture_output=True)
        if done.returncode != 0:
            sys.stderr.buffer.write(done.stdout + done.stderr)
            sys.stderr.flush()
        return done.returncode == 0

    jobs = int(os.environ.get("NOFLIP_BUILD_JOBS", len(os.sched_getaffinity(0))))
    with ThreadPoolExecutor(jobs) as pool:
        headers = {header for source in sources if (header := header_of(commands[source]))}
        list(pool.map(precompile, headers))
        failures = list(pool.map(is_clean, sorted(sources))).count(False)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
