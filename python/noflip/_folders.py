"""Sends a model's folder to the server, and saves a folder that the server streams."""

import contextlib
import dataclasses
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PureWindowsPath

from google.protobuf.message import Message

from noflip._progress import Progress
from noflip._result import Result, convert
from noflip._rpc.connection import Connection
from noflip._rpc.destination import File
from noflip.errors import InvalidArgumentError, NoflipError
from noflip.v1.job_requests_pb2 import ModelSource
from noflip.v1.model_service_pb2 import FileChunk, UploadFilesRequest
from noflip.v1.results import Point

CHUNK_BYTES = 1 << 20
WEIGHTS, SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
# Only these and the weights are sent, so optimiser states, logs and secrets stay where they are.
TOKENIZER = (
    "tokenizer.json",
    "vocab.txt",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
)
SETTINGS = ("config.json", *TOKENIZER, "1_Pooling/config.json")
ADAPTER = ("adapter_config.json", "adapter_model.safetensors")
# The server never reads the pickle, but says how to convert it.
SETFIT_HEADS = ("model_head.safetensors", "model_head.pkl")
SETFIT_SETTINGS = (
    "config_setfit.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
)


@dataclasses.dataclass(frozen=True, repr=False)
class Export(Result):
    """A folder that was written."""

    path: str
    files: list[str]
    bytes: int
    dev: Point | None
    """If a guard or fixes were left out, the dev figures of the weights without them."""


def _stays_inside(name: object) -> bool:
    return (
        isinstance(name, str)
        and not PureWindowsPath(name).drive
        and not re.search(r"[\\\0]", name)
        and not {"", ".", ".."}.intersection(name.split("/"))
    )


def _listed(file: Path, key: str, as_values: bool) -> list[str]:
    """Returns the names of the files that a JSON file lists in its object `key`."""
    try:
        listing = json.loads(file.read_bytes())[key]
        names = sorted(set(listing.values() if as_values else listing.keys()))
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InvalidArgumentError(f"cannot read the {key} of {file}: {error}") from None
    for name in names:
        if not _stays_inside(name):
            raise InvalidArgumentError(f"{file} lists {name!r}, which is outside its folder")
    return names


def _upload(connection: Connection, folder: Path, paths: Mapping[str, Path]) -> str:
    def requests() -> Iterator[UploadFilesRequest]:
        sent = 0
        for name in sorted(sizes):
            with paths[name].open("rb") as file:
                while data := file.read(CHUNK_BYTES):
                    progress.show("uploading", sent / max(sum(sizes.values()), 1))
                    yield UploadFilesRequest(chunk=FileChunk(path=name, data=data))
                    sent += len(data)
            if not sizes[name]:
                yield UploadFilesRequest(chunk=FileChunk(path=name))

    try:
        sizes = {name: path.stat().st_size for name, path in paths.items()}
    except OSError as error:
        raise InvalidArgumentError(f"cannot read {error.filename}: {error.strerror}") from None
    with Progress(folder.name, connection.progress) as progress:
        return connection.upload("UploadFiles", requests)


def _present(folder: Path, names: Iterable[str]) -> dict[str, Path]:
    return {name: folder / name for name in names if os.path.lexists(folder / name)}


def _weights(folder: Path) -> dict[str, Path]:
    if os.path.lexists(folder / WEIGHTS) or not (folder / SHARD_INDEX).exists():
        return _present(folder, [WEIGHTS])
    shards = _listed(folder / SHARD_INDEX, "weight_map", as_values=True)
    return {name: folder / name for name in [SHARD_INDEX, *shards]}


def _adapter_files(folder: Path) -> dict[str, Path]:
    """The server opens no path, so an adapter's base goes with it if that is a folder here."""
    own = {name: folder / name for name in ADAPTER} | _present(folder, SETTINGS)
    if weights := _weights(folder):
        return own | weights
    try:
        base = json.loads(own[ADAPTER[0]].read_bytes())["base_model_name_or_path"]
    except (OSError, ValueError, KeyError, TypeError):
        return own  # The server says what is wrong with the file.
    if not (isinstance(base, str) and base and Path(base).is_dir()):
        return own
    theirs = _model_files(Path(base))
    if "tokenizer.json" in own or "vocab.txt" in own:
        theirs = {name: path for name, path in theirs.items() if name not in TOKENIZER}
    return theirs | own


def _model_files(folder: Path) -> dict[str, Path]:
    files = _present(folder, SETTINGS)
    if "tokenizer.json" in files:
        files.pop("vocab.txt", None)
    if heads := _present(folder, SETFIT_HEADS):
        files |= _present(folder, [next(iter(heads)), *SETFIT_SETTINGS])
    if "config.json" not in files:
        lacks = "config.json"
    elif "tokenizer.json" not in files and "vocab.txt" not in files:
        lacks = "tokenizer.json or vocab.txt"
    elif weights := _weights(folder):
        return files | weights
    else:
        lacks = WEIGHTS
    raise InvalidArgumentError(
        f"{folder} has no {lacks}; load the model and its tokenizer in transformers, save both with"
        " save_pretrained(FOLDER), and give that folder"
    )


def send_model(connection: Connection, source: File) -> ModelSource:
    """`source` is a folder, or the name of a model on the hub."""
    name, folder = os.fspath(source), Path(source).expanduser()
    if name and folder.is_dir():
        files = (_adapter_files if (folder / ADAPTER[0]).exists() else _model_files)(folder)
        return ModelSource(upload=_upload(connection, folder, files), name=name)
    if folder.is_file():
        raise InvalidArgumentError(f"{name} is a file; give the folder that has config.json")
    if not isinstance(source, str) or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?(@.+)?", name):
        raise InvalidArgumentError(
            f"{name!r} is neither a folder nor a hub name such as owner/model"
        )
    return ModelSource(repo=name)


def send_update(connection: Connection, source: File) -> str:
    folder = Path(source).expanduser()
    if not (folder / "update.json").is_file():
        raise InvalidArgumentError(f"{folder} has no update.json; updates.export() writes one")
    names = _listed(folder / "update.json", "files", as_values=False)
    return _upload(connection, folder, {name: folder / name for name in ["update.json", *names]})


def _write(chunks: Iterable[FileChunk], staging: Path, path: str) -> Export:
    sizes: dict[str, int] = {}
    dev = None
    for chunk in chunks:
        if not _stays_inside(chunk.path):
            raise NoflipError(f"the server sent {chunk.path!r}, which leaves the folder")
        (staging / chunk.path).parent.mkdir(parents=True, exist_ok=True)
        with (staging / chunk.path).open("ab" if chunk.path in sizes else "wb") as file:
            sizes[chunk.path] = sizes.get(chunk.path, 0) + file.write(chunk.data)
        if chunk.HasField("dev"):
            dev = convert(Point, chunk.dev)
    return Export(path, list(sizes), sum(sizes.values()), dev)


def save_folder(connection: Connection, method: str, request: Message, target: File) -> Export:
    """Leaves no files behind if it fails or is interrupted."""
    folder = Path(target).expanduser().resolve()
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise InvalidArgumentError(f"{target} exists and is not an empty folder; give a new one")
    # A folder that exists may be a mount point or a working folder, so it stays in place.
    staging = (folder if existed else folder.parent) / f".noflip-partial-{uuid.uuid4().hex}"

    def attempt() -> Export:
        shutil.rmtree(staging, ignore_errors=True)
        with contextlib.closing(connection.stream(method, request)) as chunks:
            return _write(chunks, staging, str(folder))

    try:
        export = connection.retrying(attempt)
        if existed:
            for entry in list(staging.iterdir()):
                entry.rename(folder / entry.name)
        else:
            staging.rename(folder)
        return export
    finally:
        shutil.rmtree(staging, ignore_errors=True)
