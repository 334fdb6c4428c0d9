"""Models behind an OpenAI-compatible server. Importing this imports openai."""

from lvb_fast.models.served.model import ServedModel

__all__ = ["ServedModel"]
