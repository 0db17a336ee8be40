"""The generated stubs of the three services, as one table."""

from typing import Any

from noflip.v1.inference_service_pb2_grpc import InferenceServiceStub
from noflip.v1.job_service_pb2_grpc import JobServiceStub
from noflip.v1.model_service_pb2_grpc import ModelServiceStub

STUBS: tuple[Any, ...] = (InferenceServiceStub, JobServiceStub, ModelServiceStub)


def methods_of(channel: object) -> dict[str, Any]:
    """Returns each method of the API by its name, bound to a blocking or an asyncio channel."""
    return {name: method for stub in STUBS for name, method in vars(stub(channel)).items()}
