"""Any image-text-to-text model of transformers. Importing this imports torch."""

from lvb_fast.models.hf.checkpoint import load_checkpoint
from lvb_fast.models.hf.model import TransformersModel

__all__ = ["TransformersModel", "load_checkpoint"]
