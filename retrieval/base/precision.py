"""The precision in which a stock model runs fastest."""

import torch


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "cpu":
        native = torch.backends.cpu.get_cpu_capability() == "AVX512" and bool(
            torch.cpu.get_capabilities().get("avx512_bf16")
        )
    else:
        native = False
    return torch.bfloat16 if native else torch.float32
