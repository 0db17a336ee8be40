"""Updates a model, gates the update on test rows, and releases it, through the gRPC API alone.

Exits with 0 once the update is live, 3 when a check says no, and 1 on a failure. Run again with the
same --run-id, it picks up where it was. docs/updating.md says how to generate the stubs.
A server with an access file wants a token with the role operate, in NOFLIP_TOKEN.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from noflip.v1.dataset_pb2 import Row, RowSource
from noflip.v1.evaluation_pb2 import Gate
from noflip.v1.inference_service_pb2_grpc import InferenceServiceStub
from noflip.v1.job_pb2 import Job
from noflip.v1.job_requests_pb2 import EvaluateRequest, TrainUpdateRequest
from noflip.v1.job_service_pb2 import WatchJobRequest
from noflip.v1.job_service_pb2_grpc import JobServiceStub
from noflip.v1.model_service_pb2 import UploadRowsRequest
from noflip.v1.model_service_pb2_grpc import ModelServiceStub
from noflip.v1.prediction_pb2 import PredictRequest
from noflip.v1.release_pb2 import CreateReleaseRequest

CHECKS = ("GATE", "STALE", "PINS", "BARRIER", "UNCONFIRMED")  # Any other reason is a failure.
ROWS_A_MESSAGE = 500
RESTART_SECONDS = 300
CALLER = [("noflip-caller", "pipeline")]  # Who the history names, unless a token says.


class Refused(Exception):
    """A check said no. What is live has not changed."""


def read_rows(path: Path) -> list[Row]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            rows = [json.loads(line) for line in file if line.strip()]
        return [Row(id=str(r.get("id", "")), text=r["text"], label=str(r["label"])) for r in rows]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        sys.exit(f"cannot read {path} as JSON Lines with a text and a label: {error!r}")


def upload(models: ModelServiceStub, path: Path) -> RowSource:
    """Equal rows get an equal id, so a second run makes the same requests."""
    rows = read_rows(path)
    messages = (
        UploadRowsRequest(rows=rows[first : first + ROWS_A_MESSAGE])
        for first in range(0, len(rows), ROWS_A_MESSAGE)
    )
    return RowSource(upload=models.UploadRows(messages).id, name=path.name)


def wait(jobs: JobServiceStub, job: Job) -> Job:
    """Follows a job to its success, through restarts of the server."""
    stage, heard = "", time.monotonic()
    request = WatchJobRequest(id=job.id)
    while not job.done:
        try:
            for job in jobs.WatchJob(request):
                heard = time.monotonic()
                if job.progress.stage not in ("", stage):
                    stage = job.progress.stage
                    print(f"{job.id}: {stage}", file=sys.stderr)
        except grpc.RpcError as error:
            away = error.code() == grpc.StatusCode.UNAVAILABLE
            if not away or time.monotonic() - heard > RESTART_SECONDS:
                raise
            time.sleep(1)
    if job.state != Job.STATE_SUCCEEDED:
        sys.exit(f"{job.id} did not succeed: {job.error.message or 'it was cancelled'}")
    return job


def reason_of(error: grpc.RpcError) -> str:
    """The reason in the error's google.rpc.ErrorInfo, read without the package grpcio-status."""
    data = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
    for number in (3, 2, 1):  # Status.details, Any.value and ErrorInfo.reason.
        fields = UnknownFieldSet(Empty.FromString(data))
        data = next((field.data for field in fields if field.field_number == number), b"")
    return str(data, "utf-8")


def release(models: ModelServiceStub, request: CreateReleaseRequest) -> Any:
    try:
        return models.CreateRelease(request, metadata=CALLER)
    except grpc.RpcError as error:
        if reason_of(error) in CHECKS:
            raise Refused(error.details()) from error
        raise


def run(channel: grpc.Channel, args: argparse.Namespace) -> None:
    models, jobs = ModelServiceStub(channel), JobServiceStub(channel)
    train, dev, test = (upload(models, path) for path in (args.train, args.dev, args.test))

    request = TrainUpdateRequest(
        model=args.model,
        train=[train],
        dev=[dev],
        gate=Gate(max_nfr=args.max_nfr),
        tags={"run": args.run_id},
        request_id=f"{args.run_id}-update",
    )
    update = wait(jobs, jobs.TrainUpdate(request, metadata=CALLER)).update
    print(f"{update.id}: {update.proposal}")
    if not update.improves:
        raise Refused(f"{update.id} gains nothing within the flip budget")

    blend = {"model": args.model, "update": update.id, "alpha": update.proposed_alpha}
    request = EvaluateRequest(
        **blend,
        data=[test],
        gate=Gate(max_nfr=args.max_nfr, min_accuracy=args.min_accuracy),
        request_id=f"{args.run_id}-evaluate",
    )
    result = wait(jobs, jobs.Evaluate(request, metadata=CALLER)).evaluation
    print(
        f"on {result.rows} test rows: accuracy {result.accuracy:.1%}"
        f" (old {result.old_accuracy:.1%}), {result.positive_flips} fixed,"
        f" {result.negative_flips} broken"
    )
    if not result.gate.passed:
        raise Refused("; ".join(result.gate.reasons))

    request = CreateReleaseRequest(
        **blend, reason=f"run {args.run_id}", request_id=f"{args.run_id}-release"
    )
    print(f"released as {release(models, request).id}")

    texts = [row.text for row in read_rows(args.test)[:3]]
    reply = InferenceServiceStub(channel).Predict(PredictRequest(model=args.model, texts=texts))
    for text, prediction in zip(texts, reply.predictions, strict=True):
        print(f"{reply.release} answers {prediction.label!r} ({prediction.score:.2f}) to {text!r}")


def connect(args: argparse.Namespace) -> grpc.Channel:
    options = [("grpc.enable_http_proxy", 0)]
    token = os.environ.get("NOFLIP_TOKEN", "").strip()
    if args.tls or args.tls_ca:
        try:
            authorities = args.tls_ca.read_bytes() if args.tls_ca else None
        except OSError as error:
            sys.exit(f"cannot read --tls-ca: {error}")
        credentials = grpc.ssl_channel_credentials(authorities)
    elif token:
        sys.exit("this program sends a token only over TLS; pass --tls or --tls-ca")
    else:
        return grpc.insecure_channel(args.server, options)
    if token:
        bearer = grpc.access_token_call_credentials(token)
        credentials = grpc.composite_channel_credentials(credentials, bearer)
    return grpc.secure_channel(args.server, credentials, options)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model that is already live")
    for name in ("--train", "--dev", "--test"):
        parser.add_argument(name, type=Path, required=True, help="JSON Lines: text, label")
    parser.add_argument("--run-id", required=True, help="the same for every retry of this run")
    parser.add_argument("--max-nfr", type=float, required=True, help="the flip budget, as 0.02")
    parser.add_argument("--min-accuracy", type=float, help="on the test rows")
    parser.add_argument("--server", default=os.environ.get("NOFLIP_SERVER", "127.0.0.1:8470"))
    parser.add_argument("--tls", action="store_true", help="trusting the usual authorities")
    parser.add_argument("--tls-ca", type=Path, default=os.environ.get("NOFLIP_TLS_CA") or None)
    args = parser.parse_args()
    try:
        with connect(args) as channel:
            run(channel, args)
    except Refused as refusal:
        print(f"not released: {refusal}", file=sys.stderr)
        return 3
    except grpc.RpcError as error:
        print(f"{error.code().name}: {error.details()}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
