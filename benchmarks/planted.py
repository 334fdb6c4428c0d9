"""Long generated videos with short planted moments, each with a question that refers to it."""

import colorsys
import itertools
import math
import random
from dataclasses import dataclass

import numpy as np
import PIL.Image
import PIL.ImageDraw

from lvb_fast.dataset import Cue
from lvb_fast.selection import Query
from tests.clips import write_clip

FPS = 10
SECONDS = 600
HEIGHT, WIDTH = 180, 320
# Distinct scenes, and the range of a shot's seconds.
STYLES = {"lecture": (4, (20, 70)), "montage": (1000, (3, 12))}
# A shot of its own; an object that enters a shot; a line that is spoken while nothing changes.
KINDS = ("cutaway", "in shot", "spoken")
MOMENTS_OF_A_KIND = 3
DECOYS = 4

_COLOURS = ("red", "blue", "green", "yellow", "purple", "orange")
_SHAPES = ("circle", "square", "triangle", "star")
_SYLLABLES = ("ba", "den", "ko", "lu", "mi", "nor", "ra", "sel", "ti", "vo")


@dataclass(frozen=True)
class Moment:
    kind: str
    frames: range
    colour: str
    shape: str


def write_planted_video(path, style, seed):
    """Returns (moment, query) pairs. Decoys are objects like the others that nothing asks about."""
    rng = random.Random(f"{style} {seed}")
    kinds = [*KINDS * MOMENTS_OF_A_KIND, *rng.choices(KINDS[:2], k=DECOYS)]
    # Slots keep moments apart. Their phase is random, or a uniform grid could fall between them.
    phase = rng.uniform(0, 15)
    slots = [phase + start for start in rng.sample(range(0, SECONDS - 15, 15), len(kinds))]
    objects = rng.sample(list(itertools.product(_COLOURS, _SHAPES)), len(kinds))
    moments = []
    for kind, slot, (colour, shape) in zip(kinds, slots, objects, strict=True):
        first = round((slot + rng.uniform(0, 7)) * FPS)
        moments.append(
            Moment(kind, range(first, first + rng.randint(3 * FPS, 8 * FPS)), colour, shape)
        )
    options = {"g": str(10 * FPS), "crf": "26"}
    pictures = _pictures(rng, style, moments)
    write_clip(path, pictures, size=(HEIGHT, WIDTH), fps=FPS, options=options)

    words = ["".join(pair) for pair in itertools.product(_SYLLABLES, repeat=2)]
    cues = tuple(
        Cue(number, start, start + 2.0, " ".join(rng.choices(words, k=7)))
        for number, start in enumerate(range(0, SECONDS, 2))
    )
    return [(moment, _query(moment, cues)) for moment in moments[:-DECOYS]]


def _query(moment, cues):
    if moment.kind == "spoken":
        middle = moment.frames[len(moment.frames) // 2] / FPS
        line = min(cues, key=lambda cue: abs(cue.midpoint - middle)).text
        # Real quotations are often cut mid-word.
        text = f"When the subtitle says '{line[2:]}', what is on the left of the screen?"
    else:
        text = f"When a {moment.colour} {moment.shape} appears, what is behind it?"
    return Query(id=text, question=text, candidates=("Hills", "Buildings"), cues=cues)


def _pictures(rng, style, moments):
    scenes, shot_seconds = STYLES[style]
    looks = [rng.random() for _ in range(scenes)]
    visible = {frame: m for m in moments if m.kind != "spoken" for frame in m.frames}
    cutaways = {m: _scene(rng.random()) for m in moments if m.kind == "cutaway"}
    places = {m: (rng.uniform(60, WIDTH - 60), rng.uniform(60, HEIGHT - 60)) for m in moments}
    next_cut = 0
    for frame in range(SECONDS * FPS):
        if frame == next_cut:
            scene = _scene(rng.choice(looks))
            next_cut += round(rng.uniform(*shot_seconds) * FPS)
        moment = visible.get(frame)
        pan = round(20 + 20 * math.sin(frame / 60))
        picture = cutaways.get(moment, scene).crop((pan, 0, pan + WIDTH, HEIGHT))
        if moment:
            _draw_object(picture, moment, *places[moment])
        yield np.asarray(picture)


def _scene(seed):
    """Hills and buildings in muted colours."""
    rng = random.Random(seed)

    def colour():
        channels = colorsys.hsv_to_rgb(
            rng.random(), rng.uniform(0.05, 0.45), rng.uniform(0.3, 0.95)
        )
        return tuple(round(255 * channel) for channel in channels)

    picture = PIL.Image.new("RGB", (WIDTH + 40, HEIGHT), colour())
    draw = PIL.ImageDraw.Draw(picture)
    for level in (60, 100, 140):
        ridge = [(x, level + rng.uniform(-30, 30)) for x in range(0, WIDTH + 81, 40)]
        draw.polygon([(0, HEIGHT), *ridge, (WIDTH + 80, HEIGHT)], colour())
    for _ in range(rng.randint(0, 7)):
        left, top, windows = rng.randrange(WIDTH), rng.randrange(40, 130), colour()
        draw.rectangle((left, top, left + 32, HEIGHT), colour())
        for x, y in itertools.product((left + 5, left + 19), range(top + 6, HEIGHT, 14)):
            draw.rectangle((x, y, x + 7, y + 7), windows)
    return picture


def _draw_object(picture, moment, x, y, radius=36):
    corners = {"circle": 40, "square": 4, "triangle": 3, "star": 10}[moment.shape]
    turn = math.pi / 4 if moment.shape == "square" else 0
    points = []
    for corner in range(corners):
        reach = radius * (0.45 if moment.shape == "star" and corner % 2 else 1)
        angle = turn + math.tau * corner / corners
        points.append((x + reach * math.sin(angle), y - reach * math.cos(angle)))
    PIL.ImageDraw.Draw(picture).polygon(points, moment.colour)
