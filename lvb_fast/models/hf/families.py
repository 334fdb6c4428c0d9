"""What we know about particular architectures. Any other runs as its processor sees fit."""

from typing import Any

from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize

Size = tuple[int, int]


class Family:
    reuses_prefix = False
    """Set only where tests/models/test_prefix.py shows that reuse leaves the logits unchanged."""
    tower: str | None = None
    """The vision tower's attribute, if it takes a batch of independent frames."""

    def __init__(self, processor: Any) -> None:
        self._processor = processor

    def frame_size(self, height: int, width: int, *, as_video: bool) -> Size | None:
        return None

    def processor_keywords(self, *, as_video: bool) -> dict[str, Any]:
        """What keeps the processor from resizing frames that already have `frame_size`."""
        return {}


class SmolVlm(Family):
    reuses_prefix = True
    tower = "vision_model"

    def frame_size(self, height: int, width: int, *, as_video: bool) -> Size:
        edge = self._processor.image_processor.max_image_size["longest_edge"]
        return edge, edge

    def processor_keywords(self, *, as_video: bool) -> dict[str, Any]:
        # Even without tiles, it would enlarge each frame to the tiling size and shrink it again.
        edge = self._processor.image_processor.max_image_size["longest_edge"]
        return {"size": {"height": edge, "width": edge}}


class QwenVl(Family):
    reuses_prefix = True

    def frame_size(self, height: int, width: int, *, as_video: bool) -> Size:
        images = self._processor.image_processor
        least, most = images.size["shortest_edge"], images.size["longest_edge"]
        height, width = smart_resize(height, width, self._patch_edge(), least, most)
        return height, width

    def processor_keywords(self, *, as_video: bool) -> dict[str, Any]:
        # Only round to whole patches. A pixel budget for the whole video would lower the
        # resolution as the frame count rises, and one for a frame would undo a requested size.
        limits = {"size": {"shortest_edge": self._patch_edge() ** 2, "longest_edge": 2**40}}
        return {**limits, "cap_pixels_per_frame": False} if as_video else limits

    def _patch_edge(self) -> int:
        images = self._processor.image_processor
        return int(images.patch_size * images.merge_size)


class InternVl(Family):
    reuses_prefix = True
    tower = "vision_tower"

    def frame_size(self, height: int, width: int, *, as_video: bool) -> Size:
        size = self._processor.image_processor.size
        return size["height"], size["width"]

    def processor_keywords(self, *, as_video: bool) -> dict[str, Any]:
        # The video processor's own default, 384, is not the size of the released towers.
        size = self._processor.image_processor.size
        return {"size": {"height": size["height"], "width": size["width"]}}


class LlavaOnevision(Family):
    reuses_prefix = True
    tower = "vision_tower"

    def frame_size(self, height: int, width: int, *, as_video: bool) -> Size:
        edge = self._processor.image_processor.size["height"]
        if as_video:
            return edge, edge
        scale = edge / max(height, width)  # Images are padded to a square, not stretched.
        return max(1, round(height * scale)), max(1, round(width * scale))


FAMILIES: dict[str, type[Family]] = {
    "smolvlm": SmolVlm,
    "qwen2_vl": QwenVl,
    "qwen2_5_vl": QwenVl,
    "qwen3_vl": QwenVl,
    "qwen3_vl_moe": QwenVl,
    "llava_onevision": LlavaOnevision,
    "internvl": InternVl,
}
