"""The pieces of a frame, drawn once by the stock game's own code. All are indexed [x, y], as its own are."""

from functools import cache
from typing import NamedTuple

import numpy as np
from crafter import constants, engine

from dsr.envs.crafter.tables import DIRECTIONS, GROUNDS, ITEMS, MOST_ITEMS, TILES, VIEW
from dsr.envs.crafter.world import FRAME_SIDE

ROWS, COLUMNS = VIEW
TILE_SIDE = FRAME_SIDE // COLUMNS
WIDTH, HEIGHT = COLUMNS * TILE_SIDE, ROWS * TILE_SIDE
"""The size in pixels of the part of a frame that shows the world."""
ITEM_ROWS = -(-len(ITEMS) // COLUMNS)
SPRITES = [*TILES, *(f"player-{direction}" for direction in DIRECTIONS)]
FACING_PLAYER = len(TILES)
"""The first of the sprites of a player that is awake."""
VOID_GREY = 127


class Artwork(NamedTuple):
    tiles: np.ndarray
    """Each ground with each sprite on it. Under the ids of grounds it is bare."""
    panels: np.ndarray
    """For each amount, the inventory with that much of every item."""
    vignette: np.ndarray
    """How much of night's noise each pixel gets."""


@cache
def artwork() -> Artwork:
    textures, unit = engine.Textures(constants.root / "assets"), np.array([TILE_SIDE, TILE_SIDE])
    tiles = np.full((len(GROUNDS), len(SPRITES), TILE_SIDE, TILE_SIDE, 3), VOID_GREY, np.uint8)
    for ground in range(1, len(GROUNDS)):
        tiles[ground] = textures.get(GROUNDS[ground], unit)[..., :3]
        for sprite in range(len(GROUNDS), len(SPRITES)):
            engine._draw_alpha(tiles[ground, sprite], (0, 0), textures.get(SPRITES[sprite], unit))
    draw_panel = engine.ItemView(textures, (COLUMNS, ITEM_ROWS))
    panels = [draw_panel(dict.fromkeys(ITEMS, amount), unit) for amount in range(MOST_ITEMS.max() + 1)]
    view = engine.LocalView(engine.World((1, 1), [], (1, 1)), textures, (COLUMNS, ROWS))
    return Artwork(tiles, np.stack(panels), np.ascontiguousarray(view._vignette((WIDTH, HEIGHT), 0.5)))
