"""A full disk and damaged files; verifying the store, and backing it up."""

import os
import random
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from programs import api
from support.needs import BUILD, missing
from support.server import Server, refused, run_server

SMALL_DISK = BUILD / "tests" / "libsmall_disk.so"


def upload(server, mib):
    pieces = ({"path": "a", "data": random.randbytes(1 << 20)} for _ in range(mib))
    stub = server.stub("ModelService")
    return stub.UploadFiles(api().UploadFilesRequest(chunk=piece) for piece in pieces)


def state(server, world):
    reads = [("status",), ("history", "m"), ("predict", "m", "--file", world.test)]
    return [server.json(*words) for words in reads]


@pytest.fixture
def on_small_disk(world, tmp_path):
    """A server whose data folder acts as a disk of 40 MiB."""
    if not SMALL_DISK.exists():
        missing("the small disk is not built; run scripts/build tests")
    data = shutil.copytree(world.store, tmp_path.resolve() / "data")
    disk = {"SMALL_DISK_FOLDER": str(data), "SMALL_DISK_BYTES": str(40 << 20)}
    with Server(data, env=disk | {"LD_PRELOAD": str(SMALL_DISK)}) as server:
        yield server


def test_a_full_disk_is_named_and_stops_no_rollback(world, on_small_disk, tmp_path):
    server, disk = on_small_disk, on_small_disk.data
    assert "disk is full" in refused("RESOURCE_EXHAUSTED", upload, server, 40)
    upload(server, 16)
    assert "disk is full" in refused("RESOURCE_EXHAUSTED", upload, server, 4)
    assert server.json("release", "m", "--alpha", 0.3)["id"] == "r2"
    before = state(server, world)

    fill = ["dd", "if=/dev/zero", f"of={disk / 'filler'}", "bs=1M", "count=40"]
    filled = subprocess.run(fill, env=server.env | {"LC_ALL": "C"}, capture_output=True, text=True)
    assert "No space left" in filled.stderr
    assert "disk is full" in server.error("update", "m", "--train", world.more_train)
    assert state(server, world) == before
    assert (disk / "ballast").exists()
    assert server.json("rollback", "m")["id"] == "r3"
    assert not (disk / "ballast").exists(), "SQLite never met the full disk"

    (disk / "filler").unlink()
    assert not list((disk / "blobs").glob(".partial*"))
    run_server("verify", "--data", shutil.copytree(disk, tmp_path / "copy"))


def test_feedback_leaves_room_to_roll_back_and_to_delete(on_small_disk):
    server = on_small_disk
    server.json("release", "m", "--alpha", 0.3)
    stub = server.stub("InferenceService")
    with pytest.raises(grpc.RpcError, match="kept for rollbacks"):
        for _ in range(400):
            rows = [{"text": random.randbytes(500).hex(), "label": "music"} for _ in range(100)]
            stub.SendFeedback(api().SendFeedbackRequest(model="m", rows=rows))
    assert server.json("rollback", "m")["id"] == "r3"
    for words in (["delete", "m"], ["restore", "m"], ["delete", "m", "--purge"]):
        server.json("models", *words)


def test_a_write_that_the_system_refuses_loses_nothing(world, released):
    before = state(released, world)
    largest = max(blob.stat().st_size for blob in (released.data / "blobs").iterdir())
    limits = resource.prlimit(released.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(released.process.pid, resource.RLIMIT_FSIZE, (largest // 2, limits[1]))
    assert "disk is full" in refused("RESOURCE_EXHAUSTED", upload, released, 1)
    assert "disk is full" in released.error("retune", "m", "--alpha", 0.5)
    assert state(released, world) == before
    resource.prlimit(released.process.pid, resource.RLIMIT_FSIZE, limits)
    assert released.json("retune", "m", "--alpha", 0.5)["id"] == "r3"
    run_server("verify", "--data", released.data)


def test_verify_names_each_bad_blob_with_its_users_and_a_backup_mends_it(world, pending, tmp_path):
    run_server("backup", "--data", pending.data, "--to", tmp_path / "good")
    dataset = pending.json("datasets", "show", world.v1["train_dataset"])
    pending.json("datasets", "export", dataset["id"], tmp_path / "rows.jsonl")
    pending.json("export", "m", tmp_path / "v2", "--checkpoint", "v2")
    weights = (tmp_path / "v2" / "model.safetensors").read_bytes()
    blobs = pending.data / "blobs"
    (missing,) = (blob for blob in blobs.iterdir() if blob.read_bytes() == weights)
    missing.unlink()
    damaged = blobs / dataset["digest"]
    damaged.chmod(0o600)
    damaged.write_bytes(damaged.read_bytes().replace(b"alarm", b"music"))

    faults = {
        f"blobs/{missing.name} is missing: model.safetensors of checkpoint v2 in m",
        f"blobs/{damaged.name} is damaged: rows of dataset {dataset['id']} in m",
    }
    assert set(run_server("verify", "--data", pending.data, code=1).stdout.splitlines()) == faults
    partial = run_server("backup", "--data", pending.data, "--to", tmp_path / "partial", code=1)
    assert set(partial.stdout.splitlines()) == faults
    assert "damaged" in pending.error("datasets", "export", dataset["id"], tmp_path / "again.jsonl")
    assert pending.json("predict", "m", "hi")["predictions"]

    for blob in (missing, damaged):
        shutil.copy(tmp_path / "good" / "blobs" / blob.name, blob)
    assert "intact: 1 model" in run_server("verify", "--data", pending.data).stdout
    pending.json("datasets", "export", dataset["id"], tmp_path / "again.jsonl")


def test_verify_finds_a_damaged_registry_and_makes_no_store(world, tmp_path):
    data = shutil.copytree(world.store, tmp_path / "odd ?#% name")
    run_server("--data", data, "verify")
    with (data / "registry.db").open("r+b") as registry:
        registry.seek(4096)
        registry.write(b"\xff" * 4096)
    done = run_server("verify", "--data", data, code=1)
    assert "registry" in done.stdout + done.stderr
    run_server("backup", "--data", data, "--to", tmp_path / "copy", code=1)
    assert os.listdir(tmp_path / "copy") == []

    assert "no format file" in run_server("verify", "--data", tmp_path / "absent", code=1).stderr
    assert not (tmp_path / "absent").exists()


def test_a_backup_of_a_busy_server_is_a_whole_data_folder(world, released, tmp_path):
    stub = released.stub("ModelService")

    def add_dataset():
        rows = {"rows": [{"text": random.randbytes(2000).hex()}]}
        return stub.CreateDataset(api().CreateDatasetRequest(model="m", sources=[{"rows": rows}]))

    def back_up():
        for name in "abc":
            run_server("backup", "--data", released.data, "--to", tmp_path / name)

    before = state(released, world)
    datasets = [add_dataset() for _ in range(3)]
    with ThreadPoolExecutor(1) as pool:
        backups = pool.submit(back_up)
        while not backups.done():
            datasets.append(add_dataset())
            stub.DeleteDataset(api().DeleteDatasetRequest(id=datasets.pop(0).id))
        backups.result()
    for name in "ab":
        run_server("verify", "--data", tmp_path / name)
    with Server(tmp_path / "c") as restored:
        assert state(restored, world) == before
        assert restored.json("rollback", "m")["id"] == "r3"

    for where, cause in [(tmp_path / "a", "not empty"), (released.data / "blobs" / "x", "inside")]:
        assert cause in run_server("backup", "--data", released.data, "--to", where, code=1).stderr
