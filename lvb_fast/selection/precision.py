"""The float type in which a network runs."""

from typing import Any

import torch


def choose_dtype(saved: torch.dtype | None, *, on_gpu: bool) -> str:
    """Half precision wherever the hardware computes in it; emulating it is slower than float32."""
    if on_gpu:
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "bfloat16" if native and saved != torch.float16 else "float16"
    # Older releases of torch cannot tell.
    features: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return "bfloat16" if features.get("avx512_bf16") or features.get("bf16") else "float32"
