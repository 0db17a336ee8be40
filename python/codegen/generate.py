"""Generates noflip/v1 and noflip/wire from proto/, unless they are up to date.

Usage: generate.py [FOLDER]     By default they go into the package's own source folder.
"""

import hashlib
import importlib.metadata
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CODEGEN = Path(__file__).resolve().parent
PROTO = CODEGEN.parents[1] / "proto"
PACKAGES = ("noflip/v1", "noflip/wire", "noflip/wire/v1")
STAMP = "noflip/v1/.stamp"


def fingerprint(protos: list[Path]) -> str:
    digest = hashlib.sha256(importlib.metadata.version("grpcio-tools").encode())
    for file in [*protos, *sorted(CODEGEN.glob("*.py"))]:
        digest.update(file.name.encode() + file.read_bytes())
    return digest.hexdigest()


def generate(protos: list[Path], out: Path) -> None:
    from result_classes import render  # It loads protobuf, which a run with nothing to do skips.

    descriptors = out / "descriptors"
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTO}", "--include_source_info"]
    protoc += [f"--{kind}_out={out}" for kind in ("python", "pyi", "grpc_python")]
    subprocess.run([*protoc, f"--descriptor_set_out={descriptors}", *protos], check=True)
    (out / "noflip/v1/results.py").write_text(render(descriptors.read_bytes()), encoding="utf-8")
    for package in PACKAGES:
        (out / package / "__init__.py").touch()


def install(made: Path, target: Path) -> None:
    """Replaces each file in one step, since other processes may be importing or generating it."""
    for package in PACKAGES:
        (target / package).mkdir(parents=True, exist_ok=True)
        names = {file.name for file in (made / package).glob("*.py*")}
        for name in names:
            os.replace(made / package / name, target / package / name)
        for file in (target / package).glob("*.py*"):
            if file.name not in names:
                file.unlink(missing_ok=True)


def main() -> None:
    target = Path(sys.argv[1]) if len(sys.argv) > 1 else CODEGEN.parent
    protos = sorted(file for package in PACKAGES for file in (PROTO / package).glob("*.proto"))
    if not protos:
        sys.exit(f"{PROTO} is missing; build the package from a whole checkout of noflip")
    stamp, wanted = target / STAMP, fingerprint(protos)
    if stamp.exists() and stamp.read_text() == wanted:
        return
    stamp.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=stamp.parent) as made:
        generate(protos, Path(made))
        install(Path(made), target)
    stamp.write_text(wanted)


if __name__ == "__main__":
    main()
