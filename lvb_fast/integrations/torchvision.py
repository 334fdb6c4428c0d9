"""Frames for torchvision's v2 transforms."""

from torchvision import tv_tensors

from lvb_fast.video import Frames


def as_video(frames: Frames) -> tv_tensors.Video:
    """N x 3 x H x W without a copy. A random transform then treats every frame alike."""
    pixels = frames.torch()
    return tv_tensors.Video(pixels.permute(0, 3, 1, 2) if frames.dtype == "uint8" else pixels)
