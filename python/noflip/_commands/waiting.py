"""The commands that start a job and wait for its result."""

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from noflip._commands.start import Start
from noflip._jobs import StartedJob

P = ParamSpec("P")
T = TypeVar("T")


def _waiting(
    start: Callable[Concatenate[Start, P], StartedJob[T]],
) -> Callable[Concatenate["JobCommands", P], T]:
    """Makes a method with the arguments and the documentation of `start`, which also waits."""

    def method(self: "JobCommands", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return start(self.start, *args, **kwargs).wait()

    functools.update_wrapper(method, start)
    signature = inspect.signature(start)
    (result,) = typing.get_args(signature.return_annotation)
    vars(method)["__signature__"] = signature.replace(return_annotation=result)
    return method


class JobCommands:
    start: Start

    train = _waiting(Start.train)
    import_ = _waiting(Start.import_)
    update = _waiting(Start.update)
    pair = _waiting(Start.pair)
    evaluate = _waiting(Start.evaluate)
    sweep = _waiting(Start.sweep)
    compare = _waiting(Start.compare)
