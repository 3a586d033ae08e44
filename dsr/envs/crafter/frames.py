"""What the player sees, as frames. The arithmetic follows NumPy's and Pillow's, so that it rounds alike."""

import numpy as np

from dsr.compiled import compiled
from dsr.envs.crafter.artwork import COLUMNS, FACING_PLAYER, HEIGHT, ROWS, TILE_SIDE, WIDTH, Artwork
from dsr.envs.crafter.stream import uniform
from dsr.envs.crafter.symbols import tile_of, view_corner
from dsr.envs.crafter.tables import PLAYER
from dsr.envs.crafter.world import Game, ground_at, thing_at

NIGHT_TINT, SLEEP_TINT = (0, 16, 64), (0, 0, 16)
NIGHT_SATURATION = np.float32(0.4)


@compiled
def _draw_world(game: Game, tiles: np.ndarray) -> None:
    left, top = view_corner(game)
    for row in range(ROWS):
        for column in range(COLUMNS):
            ground = ground_at(game, left + column, top + row)
            thing = thing_at(game, left + column, top + row)
            sprite = tile_of(game, thing)
            if sprite == PLAYER:
                sprite = FACING_PLAYER + thing.facing
            for channel in range(3):
                for y in range(TILE_SIDE):
                    for x in range(TILE_SIDE):
                        level = tiles[ground, sprite, x, y, channel]
                        game.frame[channel, row * TILE_SIDE + y, column * TILE_SIDE + x] = level


@compiled
def _draw_inventory(game: Game, panels: np.ndarray) -> None:
    for item in range(len(game.inventory)):
        left, top = item % COLUMNS * TILE_SIDE, item // COLUMNS * TILE_SIDE
        amount = game.inventory[item]
        for channel in range(3):
            for y in range(top, top + TILE_SIDE):
                for x in range(left, left + TILE_SIDE):
                    game.frame[channel, HEIGHT + y, x] = panels[amount, x, y, channel]


@compiled
def _grey(image: np.ndarray, y: int, x: int) -> int:
    return (19595 * image[0, y, x] + 38470 * image[1, y, x] + 7471 * image[2, y, x] + 2**15) >> 16


@compiled
def _add_noise(game: Game, image: np.ndarray, strength: float, vignette: np.ndarray) -> None:
    for x in range(WIDTH):
        for y in range(HEIGHT):
            noise = 32 + 95 * uniform(game.stream)
            share = strength * vignette[x, y]
            for channel in range(3):
                image[channel, y, x] = int((1 - share) * image[channel, y, x] + share * noise)


@compiled
def _darken(game: Game, daylight: float, vignette: np.ndarray) -> None:
    night = game.frame.copy()
    if daylight < 0.5:
        _add_noise(game, night, 2 * (0.5 - daylight), vignette)
    for channel in range(3):
        tint = 0.5 * NIGHT_TINT[channel]
        for y in range(HEIGHT):
            for x in range(WIDTH):
                grey = np.float32(np.int32(_grey(night, y, x)))
                faded = np.int32(grey + NIGHT_SATURATION * (np.float32(night[channel, y, x]) - grey))
                level = daylight * game.frame[channel, y, x] + (1 - daylight) * (0.5 * faded + tint)
                game.frame[channel, y, x] = np.int32(level)


@compiled
def _close_eyes(game: Game) -> None:
    frame = game.frame
    for y in range(HEIGHT):
        for x in range(WIDTH):
            grey = _grey(frame, y, x)
            for channel in range(3):
                frame[channel, y, x] = (grey + SLEEP_TINT[channel]) // 2


@compiled
def draw(games: np.ndarray, rows: np.ndarray, daylight: np.ndarray, pieces: Artwork) -> None:
    """Draw the `frame` of the games in these rows. At night that moves their random streams on."""
    for index in range(len(rows)):
        game = games[rows[index]]
        _draw_world(game, pieces.tiles)
        _darken(game, daylight[index], pieces.vignette)
        if game.is_asleep:
            _close_eyes(game)
        _draw_inventory(game, pieces.panels)
