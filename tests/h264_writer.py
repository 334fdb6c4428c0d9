"""Writes tiny H.264 streams with features that no encoder at hand produces.

Each picture stores one macroblock raw and copies the rest from its first reference.
"""

import re
from dataclasses import dataclass

import numpy as np

SIDE_IN_MACROBLOCKS = 4


@dataclass
class Coded:
    kind: str  # "IDR", "I", "P", or "p" for a picture that nothing refers to
    order: int
    field: str | None = None  # "top" or "bottom"
    resets: bool = False


def golomb(value):
    return f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1)


def signed(value):
    return golomb(2 * value - 1 if value > 0 else -2 * value)


def unit(header, bits):
    bits += "1" + "0" * (-(len(bits) + 1) % 8)
    payload = int(bits, 2).to_bytes(len(bits) // 8, "big")
    return b"\0\0\0\1" + bytes([header]) + re.sub(rb"\0\0(?=[\0-\3])", b"\0\0\3", payload)


def parameter_sets(order_type, fields):
    order = {0: golomb(4), 1: "0" + signed(0) + signed(0) + golomb(1) + signed(2), 2: ""}
    rows = SIDE_IN_MACROBLOCKS // 2 if fields else SIDE_IN_MACROBLOCKS
    sequence = f"{77:08b}{0:08b}{30:08b}" + golomb(0) + golomb(0) + golomb(order_type)
    sequence += order[order_type] + golomb(2) + "0" + golomb(SIDE_IN_MACROBLOCKS - 1)
    sequence += golomb(rows - 1) + ("00" if fields else "1") + "100"
    picture = golomb(0) * 2 + "00" + golomb(0) * 3 + "000" + signed(0) * 3 + "000"
    return unit(0x67, sequence) + unit(0x68, picture)


def slice_unit(picture, frame_num, order_type, rng):
    intra, reference = picture.kind in ("IDR", "I"), picture.kind != "p"
    bits = golomb(0) + golomb(7 if intra else 5) + golomb(0) + f"{frame_num % 16:04b}"
    if picture.field:
        bits += "1" + str(int(picture.field == "bottom"))
    if picture.kind == "IDR":
        bits += golomb(int(rng.integers(1000)))
    if order_type == 0:
        bits += f"{picture.order % 256:08b}"
    if order_type == 1:
        bits += signed(picture.order - 2 * (frame_num - (not reference)))
    bits += "" if intra else "00"
    if picture.kind == "IDR":
        bits += "00"
    elif reference:
        bits += "1" + golomb(5) + golomb(0) if picture.resets else "0"
    bits += signed(0)

    count = SIDE_IN_MACROBLOCKS**2 // (2 if picture.field else 1)
    place = int(rng.integers(count - 1))
    for _ in range(count if intra else 1):
        bits += golomb(25) if intra else golomb(place) + golomb(30)
        bits += "0" * (-len(bits) % 8) + "".join(f"{v:08b}" for v in rng.integers(16, 235, 384))
    bits += "" if intra else golomb(count - place - 1)
    return unit((0x60 if reference else 0) | (5 if picture.kind == "IDR" else 1), bits)


def write_h264(path, pictures, order_type=0, counts_frames=True):
    """Write `pictures`, given in decode order, as a raw stream."""
    rng = np.random.default_rng(0)
    stream, next_num, frame_num = b"", 0, 0
    for picture in pictures:
        if picture.kind == "IDR":
            stream += parameter_sets(order_type, fields=picture.field is not None)
            next_num = 0
        if picture.field != "bottom" and counts_frames:
            frame_num = next_num
            next_num = 1 if picture.resets else next_num + (picture.kind != "p")
        stream += slice_unit(picture, frame_num, order_type, rng)
    path.write_bytes(stream)
    return path


def reordered_groups(groups=3, length=6):
    """I P p P p ..., where each p is shown before the P that precedes it."""
    group = [Coded("IDR", 0)]
    for step in range(1, length + 1):
        group += [Coded("P", 8 * step), Coded("p", 8 * step - 4)]
    return group * groups


def as_fields(pictures):
    return [
        field
        for picture in pictures
        for field in (
            Coded(picture.kind, picture.order, "top"),
            Coded("P" if picture.kind == "IDR" else picture.kind, picture.order + 1, "bottom"),
        )
    ]
