"""Turns a failed gRPC call into one of the package's errors."""

from typing import Any

from google.protobuf.message import DecodeError

from noflip import errors
from noflip._rpc.advice import reworded
from noflip._rpc.destination import Destination
from noflip.wire.v1.error_details_pb2 import ErrorInfo, Status

CHECKS = ("GATE", "STALE", "PINS", "BARRIER", "UNCONFIRMED")
ERRORS: dict[str, type[errors.NoflipError]] = {
    "ABORTED": errors.ConflictError,
    "DEADLINE_EXCEEDED": errors.DeadlineExceededError,
    "FAILED_PRECONDITION": errors.FailedPreconditionError,
    "INVALID_ARGUMENT": errors.InvalidArgumentError,
    "NOT_FOUND": errors.NotFoundError,
    "PERMISSION_DENIED": errors.AccessError,
    "RESOURCE_EXHAUSTED": errors.ResourceExhaustedError,
    "UNAUTHENTICATED": errors.AccessError,
    "UNAVAILABLE": errors.UnavailableError,
}


def _error_info(failure: Any) -> ErrorInfo:
    for key, value in failure.trailing_metadata() or ():
        if key == "grpc-status-details-bin":
            try:
                details = Status.FromString(value).details
            except DecodeError:  # A proxy may add details of its own.
                break
            return next((d.value for d in details if d.value.domain == "noflip"), ErrorInfo())
    return ErrorInfo()


def _connection_advice(cause: str, destination: Destination) -> str:
    def says(*phrases: str) -> bool:
        return any(phrase in cause.lower() for phrase in phrases)

    if says("hostname verification", "peer name"):
        return "its certificate is for another name, which you can give as tls_server_name"
    if says("verify failed", "verify_failed"):
        return "its certificate has expired, or is not trusted; give its authority's as tls_ca"
    if not says("handshake", "closed", "reset", "alert", "pipe"):
        return "start one with `noflip-server --data DIR`, or name another in NOFLIP_SERVER"
    if destination.credentials:
        return "see that the server uses TLS, and whether it wants a client_cert"
    return "if the server uses TLS, pass tls=True or tls_ca"


def error_of(failure: Any, destination: Destination, request_id: str) -> errors.NoflipError:
    """`failure` is the grpc.RpcError of a blocking or an asyncio call."""
    code, info, server = failure.code().name, _error_info(failure), destination.address
    message = reworded(failure.details() or code, info.reason, info.metadata)
    if code == "UNAVAILABLE" and "failed to connect" in message:
        cause = message.rpartition("last error: ")[2]
        message = (
            f"no server answers at {server} ({cause}); {_connection_advice(cause, destination)}"
        )
    elif code in ("UNAVAILABLE", "DEADLINE_EXCEEDED"):
        message = f"the server at {server} did not finish the call ({message})"
        if request_id:
            message += "; it may have taken effect, so check that before you repeat it"
    elif code == "UNAUTHENTICATED":
        message += "; the client takes one as token, or from NOFLIP_TOKEN or NOFLIP_TOKEN_FILE"
    elif code == "UNIMPLEMENTED":
        message = f"the server at {server} does not know this call ({message}); is it older?"
    is_check = code == "FAILED_PRECONDITION" and info.reason in CHECKS
    kind = errors.CheckFailedError if is_check else ERRORS.get(code, errors.NoflipError)
    error = kind(message, reason=info.reason, metadata=info.metadata)
    error.code, error.request_id = code, request_id
    return error
