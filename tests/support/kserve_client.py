"""Usage: kserve_client.py URL TEXT... Prints what KServe's REST client gets, as bytes and as JSON.

It is a program of its own, because KServe's protos clash with Triton's in one process.
"""

import asyncio
import json
import sys

import kserve
import numpy as np


async def ask(binary, url, *texts):
    client = kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2"))
    assert await client.is_server_live(url) and await client.is_server_ready(url)
    assert await client.is_model_ready(url, "m") and not await client.is_model_ready(url, "x")
    tensor = kserve.InferInput("text", [len(texts)], "BYTES")
    tensor.set_data_from_numpy(np.array(texts, dtype=object), binary)
    request = kserve.InferRequest("m", [tensor], parameters={"alpha": 0.6})
    reply = await client.infer(url, request, model_name="m")
    outputs = [reply.get_output_by_name(name).as_numpy().tolist() for name in ("label", "score")]
    return [*outputs, reply.parameters["alpha"]]


if __name__ == "__main__":
    print(json.dumps([asyncio.run(ask(binary, *sys.argv[1:])) for binary in (True, False)]))
