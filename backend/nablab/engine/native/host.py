"""The vector registers of the processor that kernels are compiled for."""

from numba import config
from numba.core.codegen import get_host_cpu_features

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
REGISTERS = 32 if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 16
FREE_MASKS = LANES == 16  # elsewhere a partial load or store is slow
FLOAT_BYTES = 4
