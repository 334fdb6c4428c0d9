"""What `run` and `check` share: the options for data and prompts, and the list of errors."""

import argparse
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, TextIO, get_args

from lvb_fast.dataset import PROTOCOLS
from lvb_fast.dataset.hub import OFFICIAL_DATASET
from lvb_fast.dataset.protocols import Layout, Subtitles
from lvb_fast.run import Settings, Subset
from lvb_fast.scoring.tables import printable
from lvb_fast.selection import SELECTION_HELP

_PROBLEMS_SHOWN = 20
_ERROR_CHARACTERS = 500


def add_experiment_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        help=f"the dataset's folder, extracted or as downloaded, or the name {OFFICIAL_DATASET}",
    )
    parser.add_argument(
        "--annotations", metavar="FILE", help="JSON or parquet (default: lvb_val.json in DATA)"
    )

    group = parser.add_argument_group("what the model sees")
    group.add_argument(
        "--frames",
        type=integers,
        metavar="N,N,...",
        help="frame counts; 0 is the question alone, and -1 is every cue and no frames "
        "(default: the protocol's)",
    )
    group.add_argument("--protocol", choices=PROTOCOLS, help=f"(default: {Settings.protocol})")
    group.add_argument(
        "--subtitles",
        choices=get_args(Subtitles),
        help="the cues that cover a frame, every cue, or none (default: the protocol's)",
    )
    group.add_argument(
        "--layout",
        choices=get_args(Layout),
        help="separate images, or one video with true timestamps (default: the protocol's)",
    )
    group.add_argument(
        "--size",
        help="auto (the default: what the model takes), native, a longest side, or HEIGHTxWIDTH",
    )
    group.add_argument("--selection", metavar="RULE", help=SELECTION_HELP)
    group.add_argument(
        "--tolerance",
        type=float,
        metavar="SECONDS",
        help="let each frame move this far, to one that is cheaper to decode (default: 0)",
    )

    group = parser.add_argument_group("which questions")
    group.add_argument("--groups", type=integers, metavar="15,60,...", help="duration groups")
    group.add_argument("--categories", type=words, metavar="S2E,T3O,...", help="question kinds")
    group.add_argument("--ids", type=words, metavar="ID,ID,...", help="question ids")
    group.add_argument("--limit", type=int, metavar="N", help="the first N that match")


def experiment(args: argparse.Namespace) -> dict[str, Any]:
    """Keywords for `evaluate` and `check`."""
    return {
        "frames": args.frames,
        "annotations": args.annotations,
        "selection": args.selection,
        "subset": Subset(**given(args, Subset)),
        **given(args, Settings),
    }


def given(args: argparse.Namespace, options: type[Any]) -> dict[str, Any]:
    """The fields of a dataclass that the command line set, so that defaults live in one place."""
    values = {field.name: getattr(args, field.name, None) for field in fields(options)}
    return {name: value for name, value in values.items() if value is not None}


def print_problems(problems: Mapping[str, Sequence[str]], file: TextIO | None = None) -> None:
    """The first few errors, each with the questions that it costs."""
    for error, questions in itertools.islice(problems.items(), _PROBLEMS_SHOWN):
        others = f" and {len(questions) - 1} more" if len(questions) > 1 else ""
        line = f"  {error[:_ERROR_CHARACTERS]} ({questions[0]}{others})"
        print(printable(line), file=file)
    if len(problems) > _PROBLEMS_SHOWN:
        print(f"  ... and {len(problems) - _PROBLEMS_SHOWN:,} other errors", file=file)


def words(text: str) -> list[str]:
    if not (found := text.replace(",", " ").split()):
        raise argparse.ArgumentTypeError("it is empty")
    return found


def integers(text: str) -> list[int]:
    return [int(word) for word in words(text)]
