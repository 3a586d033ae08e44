"""One game's state as a record, and how things are added to its map, moved and removed."""

from typing import Any

import numpy as np

from dsr.compiled import compiled
from dsr.envs.crafter.stream import STREAM
from dsr.envs.crafter.tables import ACHIEVEMENTS, CAN_ENTER, FIRST_HEALTH, HEALTH, ITEMS, PLAYER, VOID

SIDE, CHUNK_SIDE, FRAME_SIDE = 64, 12, 64
CHUNKS_ACROSS = -(-SIDE // CHUNK_SIDE)
CHUNKS = CHUNKS_ACROSS**2
NOBODY, PLAYER_SLOT = 0, 1
RIPE_AFTER = 300

THING = np.dtype(
    [
        ("kind", np.int8),  # A tile id, which is `VOID` in the slot of nobody.
        ("x", np.int8),
        ("y", np.int8),
        ("facing", np.int8),
        ("health", np.int8),
        ("is_removed", np.bool_),
        ("timer", np.int32),  # A plant's age, or the steps until a creature can attack again.
        ("arrival", np.int32),  # Orders the things of a chunk by when they entered it.
    ],
    align=True,
)
GAME = np.dtype(
    [
        ("stream", STREAM),
        ("steps", np.int64),
        ("ground", np.uint8, (SIDE, SIDE)),
        ("slots", np.int16, (SIDE, SIDE)),  # Where in `things` each tile's occupant is.
        ("things", THING, (SIDE * SIDE,)),  # Oldest first, which is the order in which they act.
        ("used_slots", np.int64),
        ("arrivals", np.int64),
        ("chunks", np.int8, CHUNKS),  # Those that anything has entered, in the order of their first use.
        ("used_chunks", np.int64),
        ("inventory", np.int64, len(ITEMS)),
        ("achievements", np.int64, len(ACHIEVEMENTS)),
        ("is_asleep", np.bool_),
        ("hunger", np.float64),
        ("thirst", np.float64),
        ("fatigue", np.float64),
        ("recovery", np.float64),
        ("health_after_acting", np.int64),
        ("frame", np.uint8, (3, FRAME_SIDE, FRAME_SIDE)),  # Drawing it again would use up random numbers.
    ],
    align=True,
)
Game = Any
"""A record of the type `GAME`."""
Thing = Any
"""A record of the type `THING`."""


@compiled
def is_inside(x: int, y: int) -> bool:
    return 0 <= x < SIDE and 0 <= y < SIDE


@compiled
def ground_at(game: Game, x: int, y: int) -> int:
    return game.ground[x, y] if is_inside(x, y) else VOID


@compiled
def thing_at(game: Game, x: int, y: int) -> Thing:
    return game.things[game.slots[x, y] if is_inside(x, y) else NOBODY]


@compiled
def is_free(game: Game, kind: int, x: int, y: int) -> bool:
    return CAN_ENTER[kind, ground_at(game, x, y)] and game.slots[x, y] == NOBODY


@compiled
def player_distance(game: Game, x: int, y: int) -> int:
    player = game.things[PLAYER_SLOT]
    return abs(player.x - x) + abs(player.y - y)


@compiled
def chunk_of(x: int, y: int) -> int:
    return x // CHUNK_SIDE * CHUNKS_ACROSS + y // CHUNK_SIDE


@compiled
def _arrive(game: Game, thing: Thing) -> None:
    game.arrivals += 1
    thing.arrival = game.arrivals
    chunk = chunk_of(thing.x, thing.y)
    for index in range(game.used_chunks):
        if game.chunks[index] == chunk:
            return
    game.chunks[game.used_chunks] = chunk
    game.used_chunks += 1


@compiled
def add(game: Game, kind: int, x: int, y: int) -> Thing:
    thing = game.things[game.used_slots]
    game.slots[x, y] = game.used_slots
    game.used_slots += 1
    thing.kind, thing.health = kind, FIRST_HEALTH[kind]
    thing.x, thing.y = x, y
    thing.timer, thing.is_removed = 0, False
    _arrive(game, thing)
    return thing


@compiled
def remove(game: Game, thing: Thing) -> None:
    game.slots[thing.x, thing.y] = NOBODY
    thing.is_removed = True


@compiled
def move(game: Game, thing: Thing, right: int, down: int) -> bool:
    """Returns whether the way is free, even for a thing that has just died and so stays where it is."""
    x, y = thing.x + right, thing.y + down
    if not is_free(game, thing.kind, x, y):
        return False
    if thing.is_removed:
        return True
    changes_chunk = chunk_of(x, y) != chunk_of(thing.x, thing.y)
    game.slots[x, y] = game.slots[thing.x, thing.y]
    game.slots[thing.x, thing.y] = NOBODY
    thing.x, thing.y = x, y
    if changes_chunk:
        _arrive(game, thing)
    return True


@compiled
def hurt(game: Game, thing: Thing, damage: int) -> None:
    if thing.kind == PLAYER:
        game.inventory[HEALTH] = max(0, game.inventory[HEALTH] - damage)
    else:
        thing.health = max(0, thing.health - damage)


@compiled
def forget_removed(game: Game) -> None:
    """Close the gaps in `things`, and keep their order."""
    kept = PLAYER_SLOT
    for slot in range(PLAYER_SLOT, game.used_slots):
        thing = game.things[slot]
        if thing.is_removed:
            continue
        if kept != slot:
            game.things[kept] = thing
            game.slots[thing.x, thing.y] = kept
        kept += 1
    game.used_slots = kept
