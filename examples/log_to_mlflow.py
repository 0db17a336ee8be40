"""Logs an update to MLflow as one run: its recipe, its figures, its curve and its HTML report.

The CLI draws the report, so `noflip` must be on PATH. Both it and the package take the server's
address, token and TLS settings from the NOFLIP_* variables.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import mlflow
import noflip

FIGURES = ("accuracy", "negative_flip_rate", "negative_flips", "positive_flips")


def write_report(update: noflip.Update, file: Path) -> None:
    command = ["noflip", "report", update.model, "--update", update.id, "--out", str(file)]
    try:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"the CLI made no report ({error}); put it on PATH, or pass --no-report")


def log_figures(update: noflip.Update, candidate: noflip.Checkpoint) -> None:
    recipe = candidate.recipe.to_dict() if candidate.recipe else {}
    names = ("model", "old_checkpoint", "new_checkpoint", "blend", "train_rows", "added_rows")
    mlflow.log_params({"update": update.id} | {name: getattr(update, name) for name in names})
    mlflow.log_params({name: value for name, value in recipe.items() if value is not None})
    mlflow.set_tags(update.tags | {"proposal": update.proposal})

    if point := update.proposed_point:
        names_at_proposal = ("alpha", "rows", "old_accuracy", *FIGURES)
        mlflow.log_metrics({name: getattr(point, name) for name in names_at_proposal})
    for point in update.points:
        step = round(100 * (point.alpha or 0))  # MLflow's steps are whole numbers.
        mlflow.log_metrics({f"curve/{name}": getattr(point, name) for name in FIGURES}, step=step)
    mlflow.log_text(update.curve.to_svg(), "curve.svg")


def log_update(client: noflip.Client, args: argparse.Namespace) -> str:
    """Returns the run's id. The run starts only once everything for it has been fetched."""
    update = client.updates.show(args.model, args.update)
    candidate = client.checkpoints.show(args.model, update.new_checkpoint)
    with tempfile.TemporaryDirectory() as folder:
        if not args.no_report:
            write_report(update, Path(folder) / "report.html")
        mlflow.set_experiment(args.experiment or args.model)
        with mlflow.start_run(run_name=f"{update.model} {update.id}") as run:
            log_figures(update, candidate)
            mlflow.log_artifacts(folder)
    return str(run.info.run_id)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--update", required=True, help="its id, such as u1")
    parser.add_argument("--experiment", help="by default the model's name")
    parser.add_argument("--no-report", action="store_true", help="log no texts of your rows")
    args = parser.parse_args()
    try:
        with noflip.Client() as client:
            print(f"logged {args.update} as the run {log_update(client, args)}")
    except noflip.NoflipError as error:
        sys.exit(f"{error.code}: {error}")


if __name__ == "__main__":
    main()
