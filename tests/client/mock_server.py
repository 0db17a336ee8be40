"""A server with the real API and scripted replies, and the real client pointed at it."""

import functools
import json
import os
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from programs import BIN
from support.needs import ROOT


@functools.cache
def api():
    protos = ROOT / "proto"
    with tempfile.NamedTemporaryFile() as out:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{protos}", "--include_imports"]
        protoc += [f"--descriptor_set_out={out.name}", *protos.rglob("*.proto")]
        subprocess.run(protoc, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(out.read()).file
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    return pool


def encode(descriptor, fields):
    message = message_factory.GetMessageClass(descriptor)()
    return json_format.ParseDict(fields, message).SerializeToString()


def decode(descriptor, data):
    message = message_factory.GetMessageClass(descriptor).FromString(data)
    return json_format.MessageToDict(message, preserving_proto_field_name=True)


@dataclass
class Failure:
    code: str
    message: str
    reason: str = ""
    metadata: dict = field(default_factory=dict)


class MockServer(grpc.GenericRpcHandler):
    """`replies[method]` is a message as a dict, a Failure, or a function of the request.

    A stream is a list of those. `calls` has each (method, request). The port is held from the
    start, and refuses connections until `start`.
    """

    def __init__(self):
        self.replies, self.calls, self.callers = {}, [], []
        self.server = None
        self.holder = socket.socket(socket.AF_INET)
        self.holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.holder.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.holder.getsockname()[1]}"

    def start(self):
        self.server = grpc.server(ThreadPoolExecutor(4), handlers=[self])
        self.server.add_insecure_port(self.address)
        self.server.start()

    def stop(self):
        if self.server:
            self.server.stop(None).wait()

    def service(self, details):
        method = api().FindMethodByName(details.method[1:].replace("/", "."))

        def handle(requests, context):
            self.callers.append(dict(context.invocation_metadata())["noflip-caller-bin"].decode())
            request = [decode(method.input_type, data) for data in requests]
            request = request if method.client_streaming else request[0]
            self.calls.append((method.name, request))
            reply = self.replies.get(method.name, {})
            reply = reply(request) if callable(reply) else reply
            for part in [reply] if isinstance(reply, dict | Failure) else reply:
                if isinstance(part, Failure):
                    abort(context, part)
                yield encode(method.output_type, part)

        return grpc.stream_stream_rpc_method_handler(handle)

    def requests(self, method):
        return [request for name, request in self.calls if name == method]

    def spawn(self, *words, env=(), wrapper=(), **options):
        clean = {k: v for k, v in os.environ.items() if not k.startswith("NOFLIP_")}
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(
            [*wrapper, BIN / "noflip", "--server", self.address, *words],
            env=clean | dict(env),
            encoding="utf-8",
            **streams | options,
        )

    def run(self, *words, code=0, stdin="", **options):
        process = self.spawn(*words, **options)
        out, err = process.communicate(stdin, timeout=60)
        assert process.returncode == code, err
        return subprocess.CompletedProcess(words, code, out, err)

    def json(self, *words, **options):
        return json.loads(self.run("--json", *words, **options).stdout)


def abort(context, failure):
    if failure.reason:
        status = api().FindMessageTypeByName("noflip.wire.v1.Status")
        info = {"reason": failure.reason, "domain": "noflip", "metadata": failure.metadata}
        details = encode(status, {"details": [{"value": info}]})
        context.set_trailing_metadata([("grpc-status-details-bin", details)])
    context.abort(grpc.StatusCode[failure.code], failure.message)


def done(**result):
    return {"id": "j1", "model": "m", "done": True, "state": "STATE_SUCCEEDED", **result}


def point(alpha, fixed, broken, rows=100, old=80):
    correct = old + fixed - broken
    return {
        "alpha": alpha,
        "rows": rows,
        "correct": correct,
        "old_correct": old,
        "accuracy": correct / rows,
        "old_accuracy": old / rows,
        "positive_flips": fixed,
        "negative_flips": broken,
        "negative_flip_rate": broken / rows,
        "accuracy_interval": {"low": 0.7, "high": 0.9},
        "negative_flip_rate_interval": {"low": 0, "high": 0.1},
    }


def update(**fields):
    points = [point(i / 20, fixed=(20 - i) // 2, broken=(20 - i) // 5) for i in range(21)]
    return {"id": "u1", "model": "m", "points": points, "proposed_alpha": 0.35, **fields}
