"""What cows, zombies, skeletons, arrows and plants do in a step."""

import numpy as np

from dsr.compiled import compiled
from dsr.envs.crafter.stream import below, uniform
from dsr.envs.crafter.tables import AHEAD, ARROW, COW, FURNACE, PATH, PLANT, SKELETON, TABLE, VOID, ZOMBIE
from dsr.envs.crafter.world import (
    PLAYER_SLOT,
    Game,
    Thing,
    add,
    ground_at,
    hurt,
    is_free,
    move,
    player_distance,
    remove,
    thing_at,
)

ARROW_DAMAGE = 2


@compiled
def _wander(game: Game, creature: Thing) -> None:
    direction = below(game.stream, len(AHEAD))
    move(game, creature, AHEAD[direction, 0], AHEAD[direction, 1])


@compiled
def _towards_player(game: Game, creature: Thing, takes_longer_axis: bool) -> tuple[int, int]:
    player = game.things[PLAYER_SLOT]
    right, down = player.x - creature.x, player.y - creature.y
    if (abs(right) > abs(down)) == takes_longer_axis:
        return np.sign(right), 0
    return 0, np.sign(down)


@compiled
def _update_zombie(game: Game, zombie: Thing) -> None:
    if player_distance(game, zombie.x, zombie.y) <= 8 and uniform(game.stream) < 0.9:
        right, down = _towards_player(game, zombie, uniform(game.stream) < 0.8)
        move(game, zombie, right, down)
    else:
        _wander(game, zombie)
    if player_distance(game, zombie.x, zombie.y) > 1:
        return
    if zombie.timer:
        zombie.timer -= 1
    else:
        hurt(game, game.things[PLAYER_SLOT], 7 if game.is_asleep else 2)
        zombie.timer = 5


@compiled
def _shoot(game: Game, skeleton: Thing) -> None:
    right, down = _towards_player(game, skeleton, True)
    x, y = skeleton.x + right, skeleton.y + down
    if skeleton.timer or not is_free(game, ARROW, x, y):
        return
    skeleton.timer = 4
    arrow = add(game, ARROW, x, y)
    for direction in range(len(AHEAD)):
        if AHEAD[direction, 0] == right and AHEAD[direction, 1] == down:
            arrow.facing = direction


@compiled
def _update_skeleton(game: Game, skeleton: Thing) -> None:
    skeleton.timer = max(0, skeleton.timer - 1)
    distance = player_distance(game, skeleton.x, skeleton.y)
    if distance <= 3:
        right, down = _towards_player(game, skeleton, uniform(game.stream) < 0.6)
        if move(game, skeleton, -right, -down):
            return
    if distance <= 5 and uniform(game.stream) < 0.5:
        _shoot(game, skeleton)
    elif distance <= 8 and uniform(game.stream) < 0.3:
        right, down = _towards_player(game, skeleton, uniform(game.stream) < 0.6)
        move(game, skeleton, right, down)
    elif uniform(game.stream) < 0.2:
        _wander(game, skeleton)


@compiled
def _update_arrow(game: Game, arrow: Thing) -> None:
    right, down = AHEAD[arrow.facing, 0], AHEAD[arrow.facing, 1]
    if move(game, arrow, right, down):
        return
    remove(game, arrow)
    x, y = arrow.x + right, arrow.y + down
    victim = thing_at(game, x, y)
    if victim.kind != VOID:
        hurt(game, victim, ARROW_DAMAGE)
    elif ground_at(game, x, y) in (TABLE, FURNACE):
        game.ground[x, y] = PATH


@compiled
def _update_plant(game: Game, plant: Thing) -> None:
    plant.timer += 1
    for direction in range(len(AHEAD)):
        neighbour = thing_at(game, plant.x + AHEAD[direction, 0], plant.y + AHEAD[direction, 1])
        if neighbour.kind in (COW, ZOMBIE, SKELETON):
            plant.health = 0
    if plant.health == 0:
        remove(game, plant)


@compiled
def update_thing(game: Game, thing: Thing) -> None:
    if thing.kind == ARROW:
        _update_arrow(game, thing)
    elif thing.kind == PLANT:
        _update_plant(game, thing)
    else:
        if thing.health == 0:
            remove(game, thing)  # It still has this turn, and may attack in it.
        if thing.kind == ZOMBIE:
            _update_zombie(game, thing)
        elif thing.kind == SKELETON:
            _update_skeleton(game, thing)
        elif uniform(game.stream) < 0.5:
            _wander(game, thing)
