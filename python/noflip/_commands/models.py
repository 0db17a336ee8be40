"""client.models: the names that applications call, and their settings."""

import builtins
from types import EllipsisType
from typing import Any

from google.protobuf.field_mask_pb2 import FieldMask

from noflip._arguments import Blend, Words, build, choice, words
from noflip._rpc.connection import Connection
from noflip.errors import InvalidArgumentError
from noflip.v1 import model_pb2
from noflip.v1 import model_service_pb2 as requests
from noflip.v1.results import ForgetTextsResponse, Model
from noflip.v1.update_pb2 import BlendKind


class Models:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def list(self) -> builtins.list[Model]:
        return self._connection.read_all(
            Model, "ListModels", requests.ListModelsRequest(), "models"
        )

    def show(self, model: str) -> Model:
        return self._connection.read(Model, "GetModel", requests.GetModelRequest(name=model))

    def set(
        self,
        model: str,
        *,
        max_nfr: float | None | EllipsisType = ...,
        min_score: float | EllipsisType = ...,
        fallback_label: str | None | EllipsisType = ...,
        keep_in_scope: float | None | EllipsisType = ...,
        shadow_share: float | EllipsisType = ...,
        keep_texts: int | EllipsisType = ...,
        keep: int | EllipsisType = ...,
        blend: Blend | EllipsisType = ...,
        etag: str | None = None,
        request_id: str | None = None,
    ) -> Model:
        """Changes the settings that are given, and no others. None removes a setting."""
        settings: dict[str, Any] = {
            "max_nfr": max_nfr,
            "min_score": min_score,
            "fallback_label": fallback_label,
            "keep_in_scope": keep_in_scope,
            "shadow_share": shadow_share,
            "keep_texts": keep_texts,
            "keep": keep,
            "blend": blend if blend is ... else choice(BlendKind, blend, "blend"),
        }
        given = {name: value for name, value in settings.items() if value is not ...}
        if not given:
            raise InvalidArgumentError(f"give at least one of {', '.join(settings)}")
        request = model_pb2.UpdateModelRequest(
            model=build(model_pb2.Model, name=model, etag=etag, **given),
            update_mask=FieldMask(paths=given),
            request_id=request_id,
        )
        return self._connection.write(Model, "UpdateModel", request)

    def forget(
        self, model: str, texts: Words = (), *, older_than_days: float | None = None
    ) -> ForgetTextsResponse:
        """Erases feedback and kept request texts, by text or by age."""
        request = build(
            requests.ForgetTextsRequest,
            model=model,
            texts=words(texts),
            older_than_days=older_than_days,
        )
        return self._connection.write(ForgetTextsResponse, "ForgetTexts", request)

    def delete(
        self,
        model: str,
        *,
        purge: bool = False,
        etag: str | None = None,
        request_id: str | None = None,
    ) -> None:
        """Stops serving a model. It can be restored for seven days, unless `purge` erases it."""
        request = requests.DeleteModelRequest(
            name=model, purge=purge, etag=etag, request_id=request_id
        )
        self._connection.call("DeleteModel", request)

    def restore(self, model: str, *, request_id: str | None = None) -> Model:
        """Brings back a deleted model, and serves it again."""
        request = requests.RestoreModelRequest(name=model, request_id=request_id)
        return self._connection.write(Model, "RestoreModel", request)
