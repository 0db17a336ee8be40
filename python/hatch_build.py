"""Puts the generated code into a build, and states the library versions that this code needs."""

import functools
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

HERE = Path(__file__).resolve().parent
GENERATED = ("noflip/v1", "noflip/wire")
SCRATCH = tempfile.TemporaryDirectory()


@functools.cache
def generate(folder: Path) -> Path:
    """Returns the folder with the generated code. A source distribution has its own already."""
    if (HERE / "PKG-INFO").exists():
        return HERE
    subprocess.run([sys.executable, HERE / "codegen" / "generate.py", folder], check=True)
    return folder


def version_in(file: Path, pattern: str) -> str:
    found = re.search(pattern, file.read_text(encoding="utf-8"))
    if not found:
        raise RuntimeError(f"{file.name} does not say which version it needs")
    return found[1]


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        stubs = generate(Path(SCRATCH.name)) / "noflip" / "v1"
        protobuf = version_in(stubs / "job_pb2.py", r"Protobuf Python Version: (\S+)")
        grpc = version_in(stubs / "job_service_pb2_grpc.py", r"GRPC_GENERATED_VERSION = '(.+)'")
        metadata["dependencies"] = [f"grpcio>={grpc}", f"protobuf>={protobuf}", "tqdm>=4.60"]


# The number of this base's type arguments differs between versions of hatchling.
class Stubs(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            generate(HERE)
            return
        folder = generate(Path(SCRATCH.name))
        (folder / "noflip" / "v1" / ".stamp").unlink(missing_ok=True)
        for name in GENERATED:
            build_data["force_include"][str(folder / name)] = name
