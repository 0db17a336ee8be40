"""What any format has stored still opens, whole. record.py makes the archives."""

import json
import tarfile
from pathlib import Path

import pytest
from support.server import Server

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.xz"))


def assert_includes(found, recorded):
    """Later versions may add fields and newer resources, and other processors round otherwise."""
    if isinstance(recorded, dict):
        for name, value in recorded.items():
            assert_includes(found[name], value)
    elif isinstance(recorded, list):
        for item, value in zip(found[len(found) - len(recorded) :], recorded, strict=True):
            assert_includes(item, value)
    else:
        assert found == (
            pytest.approx(recorded, abs=1e-4) if isinstance(recorded, float) else recorded
        )


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def recorded(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_the_current_format_is_recorded(world):
    number = (world.store / "format").read_text().split()[-1]
    assert f"format-{number}.tar.xz" in [archive.name for archive in ARCHIVES]


def test_a_store_opens_whole_and_its_job_goes_on(world, recorded):
    with Server(recorded / "store") as server:
        job = server.json("jobs", "list")["jobs"][0]["id"]
        update = server.json("jobs", "watch", job)
        assert server.json("jobs", "show", job)["attempt"] == 2
        server.json("updates", "delete", "m", update["id"])
        for words, reply in json.loads((recorded / "replies.json").read_text()):
            assert_includes(server.json(*words), reply)
        retry = ["release", "m", "--alpha", 0.3, "--request-id", "first-release"]
        assert server.json(*retry)["id"] == "r2"
        for deleted in server.json("models", "list")["deleted"]:
            assert server.json("models", "restore", deleted["name"])["release"] == "r1"
        assert server.metric("noflip_set_aside_blobs") == 0
        assert not any(model["problems"] for model in server.json("status")["models"])
    assert (recorded / "store" / "format").read_text() == (world.store / "format").read_text()


def test_an_exported_update_imports(recorded):
    words, reply = json.loads((recorded / "replies.json").read_text())[-1]
    with Server(recorded / "empty") as server:
        server.json("updates", "import", "m", recorded / "update")
        server.json("models", "set", "m", "--min-score", 0.1)
        server.json("release", "m", "--allow", "pins")
        assert_includes(server.json(*words[:-2])["predictions"], reply["predictions"])
