"""Creatures appear and vanish, so that each chunk of the map keeps about as many as suit it."""

from typing import NamedTuple

import numpy as np

from dsr.compiled import compiled
from dsr.envs.crafter.stream import below, uniform
from dsr.envs.crafter.tables import COW, GRASS, PATH, SKELETON, TILES, ZOMBIE
from dsr.envs.crafter.world import (
    CHUNK_SIDE,
    CHUNKS,
    CHUNKS_ACROSS,
    NOBODY,
    PLAYER_SLOT,
    SIDE,
    Game,
    add,
    chunk_of,
    player_distance,
    remove,
)

KINDS = len(TILES)


class Species(NamedTuple):
    kind: int
    ground: int
    least_ground: int
    """None appear in a chunk with fewer tiles of their ground."""
    spawn_chance: float
    spawn_distance: int
    """None appear nearer to the player."""
    despawn_chance: float
    despawn_distance: int


ZOMBIES = Species(ZOMBIE, GRASS, 50, 0.3, 6, 0.4, 0)
SKELETONS = Species(SKELETON, PATH, 6, 0.1, 7, 0.1, 7)
COWS = Species(COW, GRASS, 30, 0.01, 5, 0.1, 5)


@compiled
def _spawn(game: Game, species: Species, chunk: int) -> None:
    left, top = chunk // CHUNKS_ACROSS * CHUNK_SIDE, chunk % CHUNKS_ACROSS * CHUNK_SIDE
    places, count = np.empty(CHUNK_SIDE**2, np.int64), 0
    for x in range(left, min(left + CHUNK_SIDE, SIDE)):
        for y in range(top, min(top + CHUNK_SIDE, SIDE)):
            places[count] = x * SIDE + y
            count += game.ground[x, y] == species.ground
    if count < species.least_ground or uniform(game.stream) >= species.spawn_chance:
        return
    x, y = divmod(places[below(game.stream, count)], SIDE)
    if game.slots[x, y] == NOBODY and player_distance(game, x, y) >= species.spawn_distance:
        add(game, species.kind, x, y)


@compiled
def _next_to_arrive(game: Game, kind: int, chunk: int, after: int) -> int:
    """The slot of the creature that entered the chunk first, of those that came `after` an arrival."""
    found, earliest = NOBODY, game.arrivals + 1
    for slot in range(PLAYER_SLOT, game.used_slots):
        thing = game.things[slot]
        is_candidate = thing.kind == kind and not thing.is_removed and after < thing.arrival < earliest
        if is_candidate and chunk_of(thing.x, thing.y) == chunk:
            found, earliest = slot, thing.arrival
    return found


@compiled
def _despawn(game: Game, species: Species, chunk: int, count: int) -> None:
    if uniform(game.stream) >= species.despawn_chance:
        return
    chosen = game.things[NOBODY]
    for _ in range(below(game.stream, count) + 1):
        chosen = game.things[_next_to_arrive(game, species.kind, chunk, chosen.arrival)]
    if player_distance(game, chosen.x, chosen.y) >= species.despawn_distance:
        remove(game, chosen)


@compiled
def balance(game: Game, daylight: float) -> None:
    counts = np.zeros((CHUNKS, KINDS), np.int16)
    for slot in range(PLAYER_SLOT, game.used_slots):
        thing = game.things[slot]
        counts[chunk_of(thing.x, thing.y), thing.kind] += not thing.is_removed
    zombies, cows = int(3.5 - 3 * daylight), int(1.5 + daylight)
    for index in range(game.used_chunks):
        chunk = game.chunks[index]
        for species, least, most in ((ZOMBIES, zombies, zombies), (SKELETONS, 1, 2), (COWS, 1, cows)):
            count = counts[chunk, species.kind]
            if count < least:
                _spawn(game, species, chunk)
            elif count > most:
                _despawn(game, species, chunk, count)
