"""Keep a frame to one tile. Processors tile for photographs, at ten times the tokens."""

from typing import Any

_SWITCHES = {
    "crop_to_patches": False,
    "do_image_splitting": False,
    "do_pan_and_scan": False,
    "split_image": False,
    "max_patches": 1,
}


def untiled_keywords(accepted: set[str], given: dict[str, Any]) -> dict[str, Any]:
    """Of the keywords that an image processor accepts, the one that turns its tiling off."""
    switch = next((name for name in _SWITCHES if name in accepted), None)
    return {} if switch is None or switch in given else {switch: _SWITCHES[switch]}


def set_tile_grids(config: Any, image_processor: Any, grids: list[list[int]] | None) -> None:
    """LLaVA has no switch, only a list of grids that model and processor must agree on."""
    if hasattr(config, "image_grid_pinpoints"):
        edge = config.vision_config.image_size
        config.image_grid_pinpoints = image_processor.image_grid_pinpoints = grids or [[edge, edge]]
