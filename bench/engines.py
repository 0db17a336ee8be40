"""The peers' engines. Each makes, of an exported classifier, a function from tokens to logits."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Logits = Callable[[Array, Array], Array]  # Of padded ids, and their mask.


def load(folder: Path, **options: object) -> Any:
    import transformers

    auto = transformers.AutoModelForSequenceClassification
    return auto.from_pretrained(folder, **options).eval()


def transformers_engine(folder: Path, threads: int) -> Logits:
    import torch

    torch.set_num_threads(threads)
    model = load(folder)

    def logits(ids: Array, mask: Array) -> Array:
        with torch.inference_mode():
            return np.asarray(model(torch.from_numpy(ids), torch.from_numpy(mask)).logits)

    return logits


def onnx_file(folder: Path) -> Path:
    import torch

    file = folder.with_suffix(".onnx")
    if not file.exists():
        ids = torch.tensor([[5, 6, 7], [5, 6, 1]])
        names = ["input_ids", "attention_mask"]
        axes = {name: {0: "texts", 1: "tokens"} for name in names} | {"logits": {0: "texts"}}
        model = load(folder, attn_implementation="eager")
        options = {"input_names": names, "output_names": ["logits"], "dynamic_axes": axes}
        torch.onnx.export(model, (ids, (ids > 1).long()), file, dynamo=False, **options)
    return file


def onnx_runtime_engine(folder: Path, threads: int) -> Logits:
    import onnxruntime
    from onnxruntime.transformers.optimizer import optimize_model

    file = folder.with_suffix(".fused.onnx")
    if not file.exists():
        config = json.loads((folder / "config.json").read_text())
        sizes = config["num_attention_heads"], config["hidden_size"]
        fused = optimize_model(str(onnx_file(folder)), "bert", *sizes)
        counts = fused.get_fused_operator_statistics()
        if counts["Attention"] != config["num_hidden_layers"]:
            raise RuntimeError(f"ONNX Runtime's optimiser fused only {counts}")
        fused.save_model_to_file(str(file))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    kind = np.int32 if "32" in session.get_inputs()[0].type else np.int64

    def logits(ids: Array, mask: Array) -> Array:
        inputs = {"input_ids": ids.astype(kind), "attention_mask": mask.astype(kind)}
        return np.asarray(session.run(None, inputs)[0])

    return logits


def openvino_engine(folder: Path, threads: int, precision: str = "f32") -> Logits:
    import openvino
    import torch

    file = folder.with_suffix(".xml")
    if not file.exists():
        ids = torch.tensor([[5, 6, 7], [5, 6, 1]])
        example = {"input_ids": ids, "attention_mask": (ids > 1).long()}
        converted = openvino.convert_model(load(folder), example_input=example)
        openvino.save_model(converted, file, compress_to_fp16=False)
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": precision,
        "ENABLE_CPU_PINNING": threads > 1,  # Engines side by side would all take the first core.
    }
    request = openvino.Core().compile_model(file, "CPU", settings).create_infer_request()
    return lambda ids, mask: np.asarray(request.infer([ids, mask])[0])


def ctranslate2_engine(folder: Path, threads: int) -> Logits:
    """It has no classifiers, so NumPy applies the head."""
    import ctranslate2

    converted = folder.with_suffix(".ct2")
    if not converted.exists():
        ctranslate2.converters.TransformersConverter(str(folder)).convert(str(converted))
    weights = {name: value.numpy() for name, value in load(folder).state_dict().items()}
    dense, out = "classifier.dense", "classifier.out_proj"
    if f"{dense}.bias" not in weights:
        dense, out = "bert.pooler.dense", "classifier"
    encoder = ctranslate2.Encoder(str(converted), compute_type="float32", intra_threads=threads)

    def linear(name: str, x: Array) -> Array:
        # Not through BLAS, whose threads would fight the engine's.
        product = np.einsum("ti,oi->to", x, weights[f"{name}.weight"])
        return np.asarray(product + weights[f"{name}.bias"])

    def logits(ids: Array, mask: Array) -> Array:
        texts = [row[:length].tolist() for row, length in zip(ids, mask.sum(1), strict=True)]
        states = np.asarray(encoder.forward_batch(texts).last_hidden_state)
        return linear(out, np.tanh(linear(dense, states[:, 0])))

    return logits


ENGINES: dict[str, Callable[[Path, int], Logits]] = {
    "transformers": transformers_engine,
    "ONNX Runtime": onnx_runtime_engine,
    "OpenVINO": openvino_engine,
    "CTranslate2": ctranslate2_engine,
    "OpenVINO bf16": partial(openvino_engine, precision="bf16"),
}
