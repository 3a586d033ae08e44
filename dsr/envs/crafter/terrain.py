"""A new game's map and first creatures."""

import math

import numpy as np
from opensimplex.internals import GRADIENTS3, _noise3

from dsr.compiled import compiled
from dsr.envs.crafter.stream import Stream, below, uniform
from dsr.envs.crafter.tables import (
    COAL,
    COW,
    DIAMOND,
    GRASS,
    IRON,
    LAVA,
    PATH,
    SAND,
    SKELETON,
    STONE,
    TREE,
    WALKABLE,
    WATER,
    ZOMBIE,
)
from dsr.envs.crafter.world import SIDE, Game, add

CENTRE = SIDE // 2
GRADIENTS = len(GRADIENTS3) // 3
TUNNEL = -1
"""A path on which skeletons may start."""
Lattice = tuple[np.ndarray, np.ndarray]
"""OpenSimplex's permutation, and where the gradient of each of its entries is."""


@compiled
def _scrambled(seed: int) -> int:
    return seed * 6364136223846793005 + 1442695040888963407


@compiled
def _lattice(seed: int) -> Lattice:
    """OpenSimplex shuffles in plain Python, which takes a tenth as long as a whole map does."""
    order, left = np.empty(256, np.int64), np.arange(256)
    gradients = np.empty(256, np.int64)
    for _ in range(3):
        seed = _scrambled(seed)
    for last in range(255, -1, -1):
        seed = _scrambled(seed)
        chosen = (seed % (last + 1) + 31) % (last + 1)
        order[last] = left[chosen]
        gradients[last] = 3 * (order[last] % GRADIENTS)
        left[chosen] = left[last]
    return order, gradients


@compiled
def _noise(lattice: Lattice, x: float, y: float, layer: float, size: float) -> float:
    return _noise3(x / size, y / size, layer, lattice[0], lattice[1])


@compiled
def _from_centre(x: float, y: float) -> float:
    return math.sqrt((x - CENTRE) ** 2 + (y - CENTRE) ** 2)


@compiled
def _mountain(stream: Stream, lattice: Lattice, x: float, y: float, height: float) -> int:
    if height > 0.3 and _noise(lattice, x, y, 6.0, 7.0) > 0.15:
        return PATH
    if _noise(lattice, 2 * x, y / 5, 7.0, 3.0) > 0.4 or _noise(lattice, x / 5, 2 * y, 7.0, 3.0) > 0.4:
        return TUNNEL
    if _noise(lattice, x, y, 1.0, 8.0) > 0 and uniform(stream) > 0.85:
        return COAL
    if _noise(lattice, x, y, 2.0, 6.0) > 0.4 and uniform(stream) > 0.75:
        return IRON
    if height > 0.18 and uniform(stream) > 0.994:
        return DIAMOND
    if height > 0.3 and _noise(lattice, x, y, 6.0, 5.0) > 0.35:
        return LAVA
    return STONE


@compiled
def _ground(stream: Stream, lattice: Lattice, x: float, y: float) -> int:
    """The arithmetic is in the stock game's order, so that it rounds alike."""
    nearness = 4 - _from_centre(x, y) + 2 * _noise(lattice, x, y, 8.0, 3.0)
    clearing = 1 / (1 + math.exp(-nearness))
    if clearing > 0.5:
        return GRASS
    wetness = _noise(lattice, x, y, 3.0, 15.0) + 0.15 * _noise(lattice, x, y, 3.0, 5.0) + 0.1
    wetness -= 2 * clearing
    height = (_noise(lattice, x, y, 0.0, 15.0) + 0.3 * _noise(lattice, x, y, 0.0, 5.0)) / 1.3
    height -= 4 * clearing + 0.3 * wetness
    if height > 0.15:
        return _mountain(stream, lattice, x, y, height)
    if 0.25 < wetness <= 0.35 and _noise(lattice, x, y, 4.0, 9.0) > -0.2:
        return SAND
    if wetness > 0.3:
        return WATER
    if _noise(lattice, x, y, 5.0, 7.0) > 0 and uniform(stream) > 0.8:
        return TREE
    return GRASS


@compiled
def _settle(game: Game, x: int, y: int, is_tunnel: bool) -> None:
    distance = _from_centre(float(x), float(y))
    if distance > 3 and game.ground[x, y] == GRASS and uniform(game.stream) > 0.985:
        add(game, COW, x, y)
    elif distance > 10 and uniform(game.stream) > 0.993:
        add(game, ZOMBIE, x, y)
    elif is_tunnel and uniform(game.stream) > 0.95:
        add(game, SKELETON, x, y)


@compiled
def lay_out(game: Game) -> None:
    lattice = _lattice(below(game.stream, 2**31 - 1))
    is_tunnel = np.empty((SIDE, SIDE), np.bool_)
    for x in range(SIDE):
        for y in range(SIDE):
            ground = _ground(game.stream, lattice, float(x), float(y))
            is_tunnel[x, y] = ground == TUNNEL
            game.ground[x, y] = PATH if ground == TUNNEL else ground
    for x in range(SIDE):
        for y in range(SIDE):
            if WALKABLE[game.ground[x, y]]:
                _settle(game, x, y, is_tunnel[x, y])
