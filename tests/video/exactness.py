"""Comparing requests with a sequential decode."""

import random

import numpy as np
import PIL.Image

from tests.clips import sequential_frames, upright_rgb


class Reference:
    def __init__(self, path):
        self.pixels, self.times, self.tolerance = [], [], 0
        for frame in sequential_frames(path):
            rgb = upright_rgb(frame)
            if self.pixels and rgb.shape != self.pixels[0].shape:
                rgb = np.asarray(PIL.Image.fromarray(rgb).resize(self.pixels[0].shape[1::-1]))
            self.pixels.append(rgb)
            self.times.append(frame.time)
            # swscale's own result for these differs from one FFmpeg release to the next.
            if frame.format.name == "yuv420p10le":
                self.tolerance = 1

    def __len__(self):
        return len(self.pixels)

    def check(self, frames, indices):
        assert frames.indices == list(indices)
        for index, pixels in zip(indices, frames.numpy(), strict=True):
            expected = self.pixels[index]
            assert pixels.shape == expected.shape
            if self.tolerance:
                assert np.abs(pixels.astype(int) - expected).mean() < self.tolerance, index
            else:
                assert np.array_equal(pixels, expected), f"frame {index} differs"

    def check_random_requests(self, video, requests, seed=0, **options):
        rng = random.Random(seed)
        for _ in range(requests):
            indices = rng.choices(range(len(self)), k=rng.choice([1, 1, 3, 8]))
            threads = rng.choice([1, 2, 5])
            self.check(video.get_frames_at(indices, threads=threads, **options), indices)
