"""Updates a model, gates the update on test rows, and releases it, with the Python package.

Exits with 0 once the update is live, 3 when a check says no, and 1 on a failure. Run again with the
same --run-id, it picks up where it was. A server with an access file wants a token with the role
operate, in NOFLIP_TOKEN.
"""

import argparse
import sys
from pathlib import Path

import noflip


def describe(result: noflip.Evaluation) -> str:
    return (
        f"on {result.rows} test rows: accuracy {result.accuracy:.1%}"
        f" (old {result.old_accuracy:.1%}), {result.positive_flips} fixed,"
        f" {result.negative_flips} broken"
    )


def run(client: noflip.Client, args: argparse.Namespace) -> None:
    test = noflip.Rows(args.test).read()  # A faulty file stops the run before anything is trained.

    update = client.update(
        args.model,
        train=args.train,
        dev=args.dev,
        max_nfr=args.max_nfr,
        tags={"run": args.run_id},
        request_id=f"{args.run_id}-update",
    )
    print(f"{update.id}: {update.proposal}")
    if not update.improves:
        raise noflip.CheckFailedError(f"{update.id} gains nothing within the flip budget")

    evaluation = client.evaluate(
        args.model,
        test,
        update=update,
        alpha=update.proposed_alpha,
        max_nfr=args.max_nfr,
        min_accuracy=args.min_accuracy,
        request_id=f"{args.run_id}-evaluate",
    )
    print(describe(evaluation))

    release = client.release(
        args.model,
        update=update,
        alpha=update.proposed_alpha,
        reason=f"run {args.run_id}",
        request_id=f"{args.run_id}-release",
    )
    print(f"released as {release.id}")

    texts = [row.text for row in test[:3]]
    answers = client.predict(args.model, texts)
    for text, answer in zip(texts, answers, strict=True):
        print(f"{answers.release} answers {answer.label!r} ({answer.score:.2f}) to {text!r}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model that is already live")
    for name in ("--train", "--dev", "--test"):
        parser.add_argument(name, type=Path, required=True, help="JSON Lines, CSV or Parquet")
    parser.add_argument("--run-id", required=True, help="the same for every retry of this run")
    parser.add_argument("--max-nfr", type=float, required=True, help="the flip budget, as 0.02")
    parser.add_argument("--min-accuracy", type=float, help="on the test rows")
    parser.add_argument("--server", help="by default NOFLIP_SERVER, or else 127.0.0.1:8470")
    parser.add_argument("--tls", action="store_true", default=None, help="connect with TLS")
    parser.add_argument("--tls-ca", type=Path, help="the authorities to trust")
    args = parser.parse_args()
    try:
        with noflip.Client(
            args.server, tls=args.tls, tls_ca=args.tls_ca, caller="pipeline"
        ) as client:
            run(client, args)
    except noflip.CheckFailedError as refusal:
        if refusal.evaluation:
            print(describe(refusal.evaluation))
        print(f"not released: {refusal}", file=sys.stderr)
        return 3
    except noflip.NoflipError as error:
        print(f"{error.code}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
