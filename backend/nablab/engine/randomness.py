"""Random numbers that depend only on a seed, a purpose and a position.

Nothing here has hidden state, so a run gives the same bits however it is paused or resumed, and
switching dropout on leaves the initial weights and the batch order alone. Stored runs are
replayed with these numbers, so no later version may draw others.
"""

import zlib

import numpy as np

from nablab.engine.native import inline, log1p


def generator(seed: int, purpose: str, *position: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(purpose.encode()), *position, seed])


def stream_key(seed: int, purpose: str) -> int:
    """The key of a stream for kernels to draw from."""
    return int(generator(seed, purpose).integers(2**62))


@inline
def subkey(key: int, position: int) -> int:
    """The key of one step or epoch in a stream: SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = np.uint64(key) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1))  # type: ignore[return-value]


@inline
def uniform(key: int, position: int) -> float:
    """A number in [0, 1)."""
    return np.float32(np.int32(subkey(key, position) >> 39)) * 2.0**-24  # type: ignore[return-value]


@inline
def below(limit: int, key: int, position: int) -> int:
    """A whole number in [0, limit), for a limit under 2³¹."""
    return (subkey(key, position) >> 31) * limit >> 32


@inline
def normal(key: int, position: int) -> float:
    """A number of mean 0 and variance 1 (Box and Muller 1958)."""
    u, angle = uniform(key, 2 * position), 3.141592654 * (uniform(key, 2 * position + 1) - 0.5)
    radius: float = np.sqrt(2.0 * log1p(u / (1.0 - u)))  # √(−2 log(1 − u))
    square = angle * angle  # the sine's series vectorizes, as a call to the C library wouldn't
    tail = 1.0 - square * (1 / 42) * (1.0 - square * (1 / 72) * (1.0 - square * (1 / 110)))
    return radius * angle * (1.0 - square * (1 / 6) * (1.0 - square * (1 / 20) * tail))
