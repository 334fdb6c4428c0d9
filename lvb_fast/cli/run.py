"""`lvb-fast run`: a model at one or more frame counts."""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any, get_args

from lvb_fast.cli.experiment import add_experiment_arguments, experiment, given, print_problems
from lvb_fast.dataset import read_annotations
from lvb_fast.models import DTYPES, ModelOptions
from lvb_fast.run import Outcome, Resources, evaluate, launchers
from lvb_fast.run.log import QUESTIONS
from lvb_fast.scoring import format_scores, score
from lvb_fast.video import Decoders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        required=True,
        metavar="NAME",
        help="a transformers name or folder, a served model's name (with --base-url), random, "
        "or your own, as FILE.py:NAME or MODULE:NAME",
    )
    parser.add_argument(
        "--out", metavar="DIR", help="the run's folder; repeat to resume (default: runs/MODEL)"
    )
    add_experiment_arguments(parser)
    _add_model_arguments(parser)
    _add_resource_arguments(parser)


def run(args: argparse.Namespace) -> int:
    outcome = evaluate(
        args.data,
        args.model,
        out=args.out or default_folder(args.model, Path("runs")),
        options=ModelOptions(**given(args, ModelOptions)),
        resources=Resources(**given(args, Resources)),
        **experiment(args),
    )
    print_outcome(outcome)
    launchers.leave_torchrun(failed=bool(outcome.failures))
    return 1 if outcome.failures else 0


def default_folder(model: str, parent: Path) -> Path:
    return parent / re.sub(r"[^\w.-]", "-", Path(model).name)


def print_outcome(outcome: Outcome) -> None:
    folder = outcome.folder
    if outcome.ranks > 1:
        print(f"Rank {outcome.rank} of {outcome.ranks} has done its share of the run.")
    elif any(question.answer is None for question in read_annotations(folder / QUESTIONS)):
        print("This split has no reference answers; `lvb-fast submit` writes a submission.")
    else:
        print(format_scores(score([folder])), end="\n\n")
    earlier = f", besides {outcome.resumed:,} from before" if outcome.resumed else ""
    print(f"{outcome.answered:,} new answers are in {folder}{earlier}.")
    if outcome.answered:
        print(
            f"The model worked for {outcome.model_seconds:,.1f} s, and waited "
            f"{outcome.wait_seconds:,.1f} s for frames ({outcome.wait_share:.1%} of its time)."
        )
    sys.stdout.flush()
    if outcome.failures:
        problems: dict[str, list[str]] = {}
        for record in outcome.failures:
            problems.setdefault(str(record.error), []).append(f"{record.id} at {record.frames}")
        print(
            f"\n{len(outcome.failures):,} of {len(outcome.failures) + outcome.answered:,} answers "
            "failed. Failures count as wrong, and repeating the command retries them.",
            file=sys.stderr,
        )
        print_problems(problems, file=sys.stderr)


def _add_model_arguments(parser: argparse.ArgumentParser) -> None:
    def add(flag: str, text: str, **details: Any) -> None:
        default = getattr(ModelOptions, flag[2:].replace("-", "_"), None)
        group.add_argument(
            flag, help=text if default is None else f"{text} (default: {default})", **details
        )

    group = parser.add_argument_group("generation")
    add("--max-new-tokens", "the longest reply", type=int, metavar="N")
    add("--temperature", "0 decodes greedily", type=float, metavar="T")
    add("--top-p", "nucleus sampling", type=float, metavar="P")
    add("--seed", "for sampling, and for the random model", type=int, metavar="N")
    add("--context-length", "longer prompts fail (default: the model's)", type=int, metavar="N")
    add("--extra", "more keywords for the model", type=json_object, metavar="JSON")

    group = parser.add_argument_group("local models")
    add("--device", "cpu, cuda or cuda:N, for both the model and decoding")
    add("--dtype", "of the weights", choices=DTYPES)
    add("--processor", "keywords for a transformers processor", type=json_object, metavar="JSON")
    group.add_argument(
        "--no-reuse-prefix",
        dest="reuse_prefix",
        action="store_false",
        help="encode a video's frames again for each question",
    )

    group = parser.add_argument_group("served models")
    add("--base-url", "an OpenAI-compatible server; its key is OPENAI_API_KEY", metavar="URL")
    add("--concurrency", "requests at once", type=int, metavar="N")
    add("--retries", "for each request", type=int, metavar="N")
    add("--timeout", "for each request", type=float, metavar="SECONDS")


def _add_resource_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("resources")
    group.add_argument(
        "--prefetch",
        dest="prefetch_bytes",
        type=mebibytes,
        metavar="MIB",
        help="memory for frames decoded ahead of the model "
        f"(default: {Resources.prefetch_bytes // 2**20})",
    )
    group.add_argument("--threads", type=int, metavar="N", help="CPU decoders (default: all cores)")
    group.add_argument("--decoders", choices=get_args(Decoders), help="on a GPU (default: all)")
    group.add_argument(
        "--shard",
        type=shard,
        metavar="RANK/RANKS",
        help="do one share of the videos (default: as torchrun or Slurm says; 0/1 does all)",
    )
    group.add_argument(
        "--ray",
        nargs="?",
        const="local",
        metavar="ADDRESS",
        help="use one Ray actor per GPU, on this machine or on the cluster at ADDRESS",
    )
    group.add_argument("--workers", type=int, metavar="N", help="Ray actors (default: all GPUs')")
    group.add_argument("--gpus-per-worker", type=int, metavar="N", help="on Ray (default: 1)")


# argparse shows these functions' names in its errors.


def json_object(text: str) -> Any:
    return json.loads(text)


def mebibytes(text: str) -> int:
    return int(text) * 2**20


def shard(text: str) -> tuple[int, int]:
    rank, ranks = text.split("/")
    return int(rank), int(ranks)
