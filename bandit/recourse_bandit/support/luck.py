"""Random numbers that follow from what they are about, so that asking again changes nothing."""

from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.random import PCG64, Generator
from numpy.random.bit_generator import ISeedSequence

from recourse_bandit.support.arrays import Floats


class _Digest(ISeedSequence):
    """A hash is well mixed already. NumPy's own mixing of a seed costs more than all the draws."""

    def __init__(self, digest: bytes) -> None:
        self._digest = digest

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return np.frombuffer(self._digest, dtype, n_words)


def luck_of(values: Floats, turn: int) -> Generator:
    digest = blake2b(values.tobytes(), digest_size=32, salt=turn.to_bytes(8)).digest()
    return Generator(PCG64(_Digest(digest)))  # type: ignore[arg-type]
