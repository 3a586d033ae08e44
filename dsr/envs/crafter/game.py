"""Starting games, and stepping them."""

from functools import lru_cache

import numpy as np

from dsr.compiled import compiled
from dsr.envs.crafter.creatures import update_thing
from dsr.envs.crafter.player import update_player
from dsr.envs.crafter.spawning import balance
from dsr.envs.crafter.stream import seed_stream
from dsr.envs.crafter.tables import DOWN, FIRST_ITEMS, HEALTH, PLAYER
from dsr.envs.crafter.terrain import CENTRE, lay_out
from dsr.envs.crafter.world import PLAYER_SLOT, Game, add, forget_removed, player_distance

DAY_STEPS, BALANCE_STEPS = 300, 10
ACTIVE_DISTANCE = 18
"""Things that are at least this far from the player stand still."""


@lru_cache(maxsize=2**14)
def _daylight(step: int) -> float:
    """This is left to NumPy's scalars, because a compiled cosine or power may differ in its last bit."""
    time_of_day = (step / DAY_STEPS) % 1 + 0.3
    return float(1 - np.abs(np.cos(np.pi * time_of_day)) ** 3)


def daylight_at(steps: np.ndarray) -> np.ndarray:
    return np.array([_daylight(step) for step in steps.tolist()])


def begin(games: np.ndarray, row: int, seed: int) -> None:
    """Start the first episode of `crafter.Env(seed=seed)`."""
    games[row : row + 1].view(np.uint8).fill(0)
    games["inventory"][row] = FIRST_ITEMS
    _create(games, row, hash((seed, 1)) % (2**31 - 1))


@compiled
def _create(games: np.ndarray, row: int, world_seed: int) -> None:
    game = games[row]
    seed_stream(game.stream, world_seed)
    game.health_after_acting = game.inventory[HEALTH]
    game.used_slots = PLAYER_SLOT
    player = add(game, PLAYER, CENTRE, CENTRE)
    player.facing = DOWN
    lay_out(game)


@compiled
def _step(game: Game, action: int, daylight: float) -> None:
    game.steps += 1
    slots_before = game.used_slots  # Things that appear in this step first act in the next.
    update_player(game, action)
    for slot in range(PLAYER_SLOT + 1, slots_before):
        thing = game.things[slot]
        if player_distance(game, thing.x, thing.y) < ACTIVE_DISTANCE:
            update_thing(game, thing)
    if game.steps % BALANCE_STEPS == 0:
        balance(game, daylight)
    forget_removed(game)


@compiled
def step_all(games: np.ndarray, actions: np.ndarray, daylight: np.ndarray) -> None:
    for row in range(len(games)):
        _step(games[row], actions[row], daylight[row])
