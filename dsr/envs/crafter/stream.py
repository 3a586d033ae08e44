"""The draws of NumPy's `RandomState`, a Mersenne Twister (MT19937), from a state that is a record."""

from typing import Any

import numpy as np

from dsr.compiled import compiled

WORDS, LAG = 624, 397
STREAM = np.dtype([("words", np.uint32, WORDS), ("used", np.int64)], align=True)
Stream = Any
"""A record of the type `STREAM`."""


@compiled
def seed_stream(stream: Stream, seed: int) -> None:
    word = seed
    for index in range(WORDS):
        stream.words[index] = word
        word = (1812433253 * (word ^ (word >> 30)) + index + 1) & 0xFFFFFFFF
    stream.used = WORDS


@compiled
def _twisted(word: int, following: int, lagged: int) -> int:
    joined = (word & 0x80000000) | (following & 0x7FFFFFFF)
    return lagged ^ (joined >> 1) ^ ((joined & 1) * 0x9908B0DF)


@compiled
def _refill(stream: Stream) -> None:
    """The loop is split where its indices wrap around, so that it can be vectorised."""
    words = stream.words
    for index in range(WORDS - LAG):
        words[index] = _twisted(words[index], words[index + 1], words[index + LAG])
    for lagged in range(LAG - 1):
        index = lagged + WORDS - LAG
        words[index] = _twisted(words[index], words[index + 1], words[lagged])
    words[WORDS - 1] = _twisted(words[WORDS - 1], words[0], words[LAG - 1])
    stream.used = 0


@compiled
def _next_word(stream: Stream) -> int:
    if stream.used == WORDS:
        _refill(stream)
    word = int(stream.words[stream.used]) & 0xFFFFFFFF
    stream.used += 1
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


@compiled
def uniform(stream: Stream) -> float:
    high = _next_word(stream) >> 5
    low = _next_word(stream) >> 6
    return ((high << 26) + low) / 2.0**53


@compiled
def below(stream: Stream, count: int) -> int:
    """`randint(0, count)`, which draws nothing if there is no choice."""
    if count == 1:
        return 0
    mask = 1
    while mask < count - 1:
        mask = 2 * mask + 1
    while True:
        number = _next_word(stream) & mask
        if number < count:
            return number
