"""Fixes, reviews, scope and busy jobs, with MiniLM. Writes their tables in docs/benchmarks.md."""

import argparse
import json
import tempfile
from pathlib import Path

import on_call_runs as runs
from inputs import add_data_flag
from on_call_tables import RESULTS, TABLES
from pages import write_tables
from programs import Server

PARTS = {"review": runs.review, "fix": runs.fix, "scope": runs.scope, "busy": runs.busy}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    options.data.check("massive/traffic", "massive/test", "banking77/test")
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder) / "data") as server:
        bench = runs.Bench(server, options.data, Path(folder))
        for name, measure in PARTS.items():
            if name in options.parts:
                results[name] = measure(bench)
                RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    write_tables(TABLES)
