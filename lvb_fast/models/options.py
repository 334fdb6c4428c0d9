"""The settings of a model, as the command line gives them."""

import random
from dataclasses import asdict, dataclass, field
from typing import Any

DTYPES = ("auto", "bfloat16", "float16", "float32")
_FREE_TO_CHANGE = {
    "device",
    "reuse_prefix",
    "context_length",
    "base_url",
    "concurrency",
    "retries",
    "timeout",
}


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    max_new_tokens: int = 32
    temperature: float = 0.0
    """0 decodes greedily."""
    top_p: float = 1.0
    seed: int = 0
    """For sampling and for the random model. Each question derives its own seed from it."""
    extra: dict[str, Any] = field(default_factory=dict)
    """More keywords: for `generate`, for a server's request body, or for a user's class."""

    device: str = "auto"
    """Or "cpu", "cuda" or "cuda:N". "auto" spreads a transformers model over the visible GPUs."""
    dtype: str = "auto"
    processor: dict[str, Any] = field(default_factory=dict)
    """Keywords for a transformers processor, such as {"do_image_splitting": True}."""
    reuse_prefix: bool = True
    context_length: int | None = None
    """The most tokens of prompt and reply together; by default, what the checkpoint declares."""

    base_url: str | None = None
    """An OpenAI-compatible server. Its key is read from OPENAI_API_KEY and is never an option."""
    concurrency: int = 8
    retries: int = 5
    timeout: float = 600.0
    """Seconds that one request may take."""

    def __post_init__(self) -> None:
        rules = {
            "max_new_tokens": (self.max_new_tokens >= 1, "at least 1"),
            "temperature": (self.temperature >= 0, "at least 0"),
            "top_p": (0 < self.top_p <= 1, "above 0 and at most 1"),
            "dtype": (self.dtype in DTYPES, "one of " + ", ".join(DTYPES)),
            "extra": (isinstance(self.extra, dict), "a JSON object"),
            "processor": (isinstance(self.processor, dict), "a JSON object"),
            "context_length": (self.context_length is None or self.context_length > 0, "above 0"),
            "concurrency": (self.concurrency >= 1, "at least 1"),
            "retries": (self.retries >= 0, "at least 0"),
            "timeout": (self.timeout > 0, "above 0"),
        }
        for name, (holds, rule) in rules.items():
            if not holds:
                raise ValueError(f"{name} is {getattr(self, name)!r}; it must be {rule}")

    def affecting_answers(self) -> dict[str, Any]:
        """What a run records, and refuses to change on resuming."""
        settings = {key: value for key, value in asdict(self).items() if key not in _FREE_TO_CHANGE}
        return {**settings, "served": self.base_url is not None}

    def seed_for(self, question_id: str) -> int:
        """The same for a question whatever the order, the process or the other questions."""
        return random.Random(f"{self.seed}:{question_id}").getrandbits(31)
