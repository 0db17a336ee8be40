"""Blocking calls to the server, with retries."""

import time
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from noflip._result import Result, convert
from noflip._rpc.retries import Attempts, RetryPolicy, identify
from noflip._rpc.stubs import methods_of
from noflip._warnings import warn
from noflip.errors import FailedPreconditionError

PAGE_SIZE = 1000
T = TypeVar("T")
R = TypeVar("R", bound=Result)


class Connection:
    """One channel, which any number of threads may use. Methods go by their names in the API."""

    def __init__(self, policy: RetryPolicy, progress: bool) -> None:
        self.policy = policy
        self.progress = progress
        to = policy.destination
        if to.credentials:
            self._channel = grpc.secure_channel(to.target, to.credentials, to.options)
        else:
            self._channel = grpc.insecure_channel(to.target, to.options)
        self._methods = methods_of(self._channel)
        self._closed = False

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def _invoke(self, method: str, request: object, timeout: float | None) -> Any:
        if self._closed:
            raise FailedPreconditionError("the client is closed")
        metadata = self.policy.destination.metadata
        return self._methods[method](request, timeout=timeout, metadata=metadata)

    def retrying(self, attempt: Callable[[], T], attempts: Attempts | None = None) -> T:
        """Repeats `attempt` while it fails for a passing cause. By default it has no deadline."""
        attempts = attempts or Attempts(self.policy, timeout=None)
        while True:
            try:
                reply = attempt()
            except grpc.RpcError as failure:
                time.sleep(attempts.pause_after(failure))
            else:
                self.policy.has_answered = True
                return reply

    def call(self, method: str, request: Message) -> Any:
        attempts = Attempts(self.policy, self.policy.timeout, identify(request))
        return self.retrying(lambda: self._invoke(method, request, attempts.time_left()), attempts)

    def read(self, kind: type[R], method: str, request: Message) -> R:
        return convert(kind, self.call(method, request))

    def write(self, kind: type[R], method: str, request: Message) -> R:
        """Is as `read`, and also issues the reply's warnings."""
        result = self.read(kind, method, request)
        warn(getattr(result, "warnings", ()))
        return result

    def read_all(self, kind: type[R], method: str, request: Any, field: str) -> list[R]:
        """Returns the items in `field` of every page."""
        items: list[R] = []
        request.page_size = PAGE_SIZE
        while True:
            page = self.call(method, request)
            items += (convert(kind, item) for item in getattr(page, field))
            if not page.next_page_token:
                return items
            request.page_token = page.next_page_token

    def upload(self, method: str, messages: Callable[[], Iterator[Message]]) -> str:
        """Returns the upload's id. Equal content gets an equal id, so a retry is harmless."""
        own_errors: list[Exception] = []

        def guarded() -> Iterator[Message]:
            # gRPC iterates on its own thread, and would report only that something went wrong.
            try:
                yield from messages()
            except Exception as error:
                own_errors.append(error)
                raise

        def attempt() -> Any:
            try:
                return self._invoke(method, guarded(), None)
            except grpc.RpcError:
                if own_errors:
                    raise own_errors[0] from None
                raise

        return str(self.retrying(attempt).id)

    def stream(
        self, method: str, request: Message, timeout: float | None = None
    ) -> Generator[Any, None, None]:
        """Makes one attempt, which raises grpc.RpcError. Closing the generator ends the call."""
        call = self._invoke(method, request, timeout)
        try:
            yield from call
        finally:
            call.cancel()
