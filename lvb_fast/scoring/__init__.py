"""From logs to scores. Nothing here needs a model or a video."""

from lvb_fast.scoring.answers import parse_answer
from lvb_fast.scoring.graded import Answer, Configuration, Run, ScoreError
from lvb_fast.scoring.scores import Accuracy, Difference, Score, score
from lvb_fast.scoring.submission import write_submission
from lvb_fast.scoring.tables import format_scores

__all__ = [
    "Accuracy",
    "Answer",
    "Configuration",
    "Difference",
    "Run",
    "Score",
    "ScoreError",
    "format_scores",
    "parse_answer",
    "score",
    "write_submission",
]
