"""What tests need from outside the checkout. Without it they skip, or fail when CI is set."""

import functools
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def shared_data():
    """The folder of public data sets beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        missing("the public data sets are not in ../shared/data")
    return folder


def cluster_tool(name):
    """A program of tests/cluster/environment.yml, which scripts/test sets up."""
    program = Path(os.environ.get("NOFLIP_CLUSTER_TOOLS", "/nonexistent")) / name
    if not program.exists():
        missing(f"{name} is not set up; run the tests through scripts/test")
    return program


@functools.cache
def hub_folder(repo, weights=True):
    """A model's folder, as the Hugging Face client downloads it."""
    from huggingface_hub import snapshot_download

    names = ["config.json", "tokenizer*.json", "special_tokens_map.json", "vocab.*", "merges.txt"]
    try:
        return Path(snapshot_download(repo, allow_patterns=names + ["model.safetensors"] * weights))
    except Exception as error:
        missing(f"cannot download {repo} from the hub: {error}")
