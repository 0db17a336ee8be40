"""The Python package as a user gets it: built, installed elsewhere, and used as its page says."""

import re
import subprocess
import sys
import zipfile

import pandas as pd
from support.needs import ROOT, missing
from support.world import read_rows

PROGRAM = """
import sys, noflip
from noflip.v1.inference_service_pb2_grpc import InferenceServiceStub
client = noflip.Client(sys.argv[1], progress=False)
client.release("m", client.updates.show("m", "u1"))
print(noflip.__file__, noflip.__version__, client.predict("m", "cancel my lost order")[0].label)
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if re.search("No matching distribution found for (hatchling|tqdm)", done.stdout + done.stderr):
        missing("no package index can be reached")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_works_alone_with_the_oldest_libraries_that_it_allows(pending, tmp_path):
    # This builds a source distribution, and the wheel from that.
    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT / "python")
    (wheel,) = tmp_path.glob("noflip-*-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        metadata = archive.read(next(n for n in names if n.endswith("/METADATA"))).decode()
    stubs = {f"noflip/v1/{proto.stem}_pb2.pyi" for proto in ROOT.glob("proto/noflip/v1/*.proto")}
    assert stubs | {"noflip/py.typed", "noflip/v1/results.py"} <= names
    oldest = dict(re.findall(r"^Requires-Dist: (\w+)>=([\d.]+)$", metadata, re.M))
    assert set(oldest) == {"grpcio", "protobuf", "tqdm"}

    python = tmp_path / "venv" / "bin" / "python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    pins = [f"{name}=={version}" for name, version in oldest.items()]
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", wheel, *pins)
    file, version, label = run(python, "-I", "-c", PROGRAM, pending.address, cwd=tmp_path).split()
    assert file.startswith(str(tmp_path / "venv")) and label == "orders"
    assert version in pending.run("--version").stdout.split()


def test_the_manuals_examples_run_as_they_are_written(start, world, tmp_path, monkeypatch):
    server = start(empty=True)
    monkeypatch.setenv("NOFLIP_SERVER", server.address)
    monkeypatch.chdir(tmp_path)
    for name, rows in [("old", world.old_train), ("new", world.new_train), ("test", world.test)]:
        pd.DataFrame(read_rows(rows)).to_csv(f"{name}.csv", index=False)
    page = (ROOT / "docs" / "python.md").read_text()
    page = page.replace("sentence-transformers/all-MiniLM-L6-v2", str(world.encoder))
    names = {}
    exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)), names)
    model = server.json("status", "intents")["models"][0]
    assert (model["update"], model["fixes"], model["feedback_rows"]) == ("u1", 1, 1)
    assert names["later"].id == "u2"
