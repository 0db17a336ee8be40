"""kill -9 at random points of uploads, trainings, releases and deletes, all on one store.

NOFLIP_KILL_RUNS sets the number of kills, and NOFLIP_KILL_SEED the calls and the delays.
"""

import contextlib
import os
import random
import threading
import time
from collections import Counter

import grpc
from programs import api
from support.server import run_server
from support.world import read_rows

RUNS = int(os.environ.get("NOFLIP_KILL_RUNS", 20))
SEED = int(os.environ.get("NOFLIP_KILL_SEED", 0))


class Client:
    """Outlives kills as a careful client does: it repeats the one call that was cut off."""

    def __init__(self, server):
        self.server = server
        self.killed = threading.Event()
        self.cut_off = Counter()
        self.writes = 0
        self.took, self.timers = {}, {}
        self.connect()

    def connect(self):
        services = ("InferenceService", "ModelService", "JobService")
        stubs = [vars(self.server.stub(service)) for service in services]
        self.methods = {name: method for stub in stubs for name, method in stub.items()}

    def kill(self):
        self.killed.set()
        self.server.kill()

    @contextlib.contextmanager
    def killed_during(self, name, share):
        """Kills once the next such call has run for `share` of the time that the last one took."""
        timer = self.timers[name] = threading.Timer(share * self.took[name], self.kill)
        try:
            yield
        finally:
            timer.cancel()
        if timer.is_alive():
            timer.join()
        if self.killed.is_set():
            self.recover("none")

    def recover(self, during):
        self.server.process.wait()
        self.cut_off[during] += 1
        run_server("verify", "--data", self.server.data)
        partial = list((self.server.data / "blobs").glob(".partial*"))
        self.killed.clear()
        self.server.start()
        assert not any(file.exists() for file in partial)
        self.connect()

    def attempt(self, name, call):
        """`name` is a method's, and may go on to tell its uses apart."""
        method = name.split()[0]
        if name in self.timers:
            self.timers.pop(name).start()
        try:
            began = time.monotonic()
            reply = call(self.methods[method])
            self.took[name] = time.monotonic() - began
            return reply
        except grpc.RpcError:
            if not self.killed.is_set():
                raise
        self.recover(name)
        return call(self.methods[method])

    def read(self, name, /, **fields):
        request = getattr(api(), name + "Request")(**fields)
        return self.attempt(name, lambda method: method(request))

    def write(self, name, /, **fields):
        self.writes += 1
        return self.read(name, request_id=str(self.writes), **fields)

    def upload(self, name, pieces):
        requests = [getattr(api(), name + "Request")(**piece) for piece in pieces]
        return {"upload": self.attempt(name, lambda method: method(iter(requests))).id}

    def finish(self, job):
        request = api().WatchJobRequest(id=job.id)
        name = "WatchJob " + job.Kind.Name(job.kind)
        job = self.attempt(name, lambda method: list(method(request))[-1])
        assert job.state == job.STATE_SUCCEEDED, job.error
        return job

    def list(self, kind, **fields):
        items, token = [], None
        while token != "":
            page = self.read("List" + kind, page_size=1000, page_token=token, **fields)
            items += getattr(page, kind.lower())
            token = page.next_page_token
        return items


class Story:
    """Four kinds of work, and what the server has acknowledged of them.

    Each kind prepares, yields the names of the calls that a kill may aim at, and makes them.
    """

    def __init__(self, client, world, draw):
        self.client, self.world, self.draw = client, world, draw
        self.datasets, self.results, self.first_results = {}, [], {}
        self.releases = client.list("Releases", model="m")
        self.resumed = 0
        self.export = list(client.methods["ExportBlend"](api().ExportBlendRequest(model="m")))

    def add_dataset(self, model, pieces):
        rows = [api().Row(text=self.draw.randbytes(20_000).hex()) for _ in range(pieces)]
        source = self.client.upload("UploadRows", [{"rows": [row]} for row in rows])
        return self.client.write("CreateDataset", model=model, sources=[source]).id, rows

    def upload(self):
        yield ["UploadRows", "CreateDataset"]
        id, rows = self.add_dataset("m", 12)
        self.datasets[id] = rows

    def training(self):
        client, world = self.client, self.world
        files = sorted(world.encoder.iterdir())
        pieces = [{"chunk": {"path": file.name, "data": file.read_bytes()}} for file in files]
        yield [
            "UploadFiles",
            "Train",
            "TrainUpdate",
            *["WatchJob KIND_TRAIN", "WatchJob KIND_UPDATE"] * 3,
        ]
        base = client.upload("UploadFiles", pieces)
        for name, fields, train, dev in [
            ("Train", {"base": base}, world.old_train, world.old_dev),
            ("TrainUpdate", {}, world.new_train, world.new_dev),
        ]:
            rows = {"train": read_rows(train), "dev": read_rows(dev)[:20]}
            fields |= {part: [{"rows": {"rows": each}}] for part, each in rows.items()}
            job = client.finish(client.write(name, model="t", recipe={"epochs": 3}, **fields))
            self.resumed += job.resumed_step > 0
            made = job.checkpoint.id or job.update.new_checkpoint
            digest = client.read("GetCheckpoint", model="t", id=made).digest
            assert digest == self.first_results.setdefault(name, digest)
            self.results.append(made)

    def release(self):
        yield ["CreateRelease", "Retune", "Rollback"]
        every_check = ["ALLOW_STALE", "ALLOW_PINS", "ALLOW_BARRIER"]
        for name, fields in [
            ("CreateRelease", {"update": "u1", "alpha": self.draw.random(), "allow": every_check}),
            ("Retune", {"alpha": self.draw.random()}),
            ("Rollback", {"release": "r1"}),
        ]:
            self.releases.insert(0, self.client.write(name, model="m", **fields))
            answer = self.client.read("Predict", model="m", texts=["hi"])
            assert (answer.release, answer.alpha) == (self.releases[0].id, self.releases[0].alpha)

    def delete(self):
        client = self.client
        source = client.upload("UploadFiles", [{"chunk": chunk} for chunk in self.export])
        for _ in range(2):
            client.finish(client.write("ImportCheckpoint", model="doomed", source=source))
            client.upload("UploadFiles", [{"chunk": chunk} for chunk in self.export])
        for _ in range(3):
            self.add_dataset("doomed", 1)
        id, rows = self.add_dataset("m", 1)
        self.datasets[id] = rows
        yield ["DeleteDataset", "DeleteCheckpoint", "DeleteModel"]
        for id in self.draw.sample(sorted(self.datasets), min(2, len(self.datasets))):
            client.write("DeleteDataset", id=id)
            del self.datasets[id]
        client.write("DeleteCheckpoint", model="doomed", id="v2")
        client.write("DeleteModel", name="doomed")

    def check(self):
        """The server has all that it acknowledged, once, and nothing that it deleted."""
        client = self.client
        assert {model.name: model.problem for model in client.list("Models")} == {"m": "", "t": ""}
        own = [each.id for each in client.list("Datasets") if not each.derived]
        assert sorted(own) == sorted(self.datasets)
        for id, rows in self.datasets.items():
            assert client.list("Rows", dataset=id) == rows
        history = client.list("Releases", model="m")
        assert [(r.id, r.alpha) for r in history] == [(r.id, r.alpha) for r in self.releases]
        assert [each.id for each in client.list("Checkpoints", model="t")] == self.results[::-1]
        assert all(job.state == job.STATE_SUCCEEDED for job in client.list("Jobs"))


def test_nothing_acknowledged_is_lost_and_the_store_reopens_clean(start, world):
    server = start("--threads", 1, "--keep", 2, "--save-every", 0.001)
    client = Client(server)
    story, aims = Story(client, world, random.Random(SEED)), random.Random(SEED + 1)
    kinds = [story.upload, story.training, story.release, story.delete]
    for kind in kinds:
        steps = kind()
        next(steps)
        next(steps, None)
    for run in range(RUNS):
        while client.cut_off.total() == run:
            steps = kinds[run % len(kinds)]()
            with client.killed_during(aims.choice(next(steps)), aims.random()):
                next(steps, None)
        story.check()
    assert server.stop() == 0
    run_server("verify", "--data", server.data)
    print(f"\n{RUNS} kills, {client.writes} writes, {story.resumed} trainings resumed part-way")
    print("calls cut off:", dict(client.cut_off.most_common()))
