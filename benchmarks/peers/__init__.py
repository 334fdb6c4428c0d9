"""One adapter per sampler: (path, ascending indices, size) to a sequence of H x W x 3 RGB frames.

Each opens the file itself, resizes in its own fastest way, and is not made to stack its frames.
"""

from functools import partial

from benchmarks.peers import dali, decord, lvb_fast, opencv, pyav, pynvvideocodec, torchcodec

OURS = "lvb_fast"
OFFICIAL_LOADER = "decord"
SPLIT_BY_HAND = "torchcodec-split"

ON_CPU = {
    OURS: lvb_fast.sample,
    OFFICIAL_LOADER: partial(decord.sample, threads=1),
    "decord-threads": partial(decord.sample, threads=0),
    "torchcodec": torchcodec.sample,
    "torchcodec-approximate": partial(torchcodec.sample, seek_mode="approximate"),
    "torchcodec-threads": partial(torchcodec.sample, seek_mode="approximate", num_ffmpeg_threads=0),
    SPLIT_BY_HAND: torchcodec.sample_on_every_core,
    "pyav": pyav.sample,
    "opencv": opencv.sample,
}

ON_GPU = {
    OURS: partial(lvb_fast.sample_on_gpu, decoders="all"),
    "lvb_fast-nvdec": partial(lvb_fast.sample_on_gpu, decoders="nvdec"),
    "torchcodec-cuda": torchcodec.sample_on_gpu,
    "pynvvideocodec": pynvvideocodec.sample,
    "pynvvideocodec-split": pynvvideocodec.sample_on_every_engine,
    "dali": dali.sample,
    SPLIT_BY_HAND: torchcodec.sample_on_every_core_and_upload,
}
