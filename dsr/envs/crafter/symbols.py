"""What the player sees, as tile ids."""

import numpy as np

from dsr.compiled import compiled
from dsr.envs.crafter.tables import AHEAD, ARROW, ITEMS, PLANT, PLAYER, RIPE_PLANT, SLEEPER, VIEW, VOID
from dsr.envs.crafter.world import PLAYER_SLOT, RIPE_AFTER, Game, Thing, ground_at, thing_at

ROWS, COLUMNS = VIEW
FACING_START = ROWS * COLUMNS
ITEMS_START = FACING_START + len(AHEAD)
VECTOR_WIDTH = ITEMS_START + len(ITEMS)


@compiled
def view_corner(game: Game) -> tuple[int, int]:
    player = game.things[PLAYER_SLOT]
    return player.x - COLUMNS // 2, player.y - ROWS // 2


@compiled
def tile_of(game: Game, thing: Thing) -> int:
    if thing.kind == PLAYER and game.is_asleep:
        return SLEEPER
    if thing.kind == PLANT and thing.timer > RIPE_AFTER:
        return RIPE_PLANT
    return ARROW + thing.facing if thing.kind == ARROW else thing.kind


@compiled
def vectors_of(games: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For the games in these rows: the view, the facing as one-hot, and the inventory."""
    vectors = np.zeros((len(rows), VECTOR_WIDTH), np.float32)
    for index in range(len(rows)):
        game = games[rows[index]]
        left, top = view_corner(game)
        for row in range(ROWS):
            for column in range(COLUMNS):
                x, y = left + column, top + row
                tile = tile_of(game, thing_at(game, x, y))
                vectors[index, row * COLUMNS + column] = ground_at(game, x, y) if tile == VOID else tile
        vectors[index, FACING_START + game.things[PLAYER_SLOT].facing] = 1
        for item in range(len(game.inventory)):
            vectors[index, ITEMS_START + item] = game.inventory[item]
    return vectors
