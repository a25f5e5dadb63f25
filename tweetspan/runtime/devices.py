"""Which device to run on, and in what precision."""

import psutil
import torch

from tweetspan.errors import TweetspanError, unknown
from tweetspan.types import DEVICES


def choose(name: str) -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name not in DEVICES:
        raise unknown("device", name, DEVICES)
    if name == "auto":
        name = next(kind for kind, there in present.items() if there)
    if not present[name]:
        raise TweetspanError(
            f"PyTorch finds no {name} device on this machine. Use the device 'cpu'."
        )
    if name == "cuda":  # cuDNN's attention builds a plan for each new shape, and few come twice
        torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device(name)


def free_memory(device: torch.device) -> int:
    """In bytes. Apple's GPUs share the CPU's."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        return torch.cuda.mem_get_info()[0] + cached
    return int(psutil.virtual_memory().available)


def has_bf16(device: torch.device) -> bool:
    """In hardware: emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
