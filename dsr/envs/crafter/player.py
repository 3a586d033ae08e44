"""What the player's actions do, and how its body fares."""

from typing import Any

from dsr.compiled import compiled
from dsr.envs.crafter.stream import uniform
from dsr.envs.crafter.tables import (
    AHEAD,
    COLLECTING,
    COW,
    CRAFTING,
    DEFEAT_SKELETON,
    DEFEAT_ZOMBIE,
    DO,
    DRINK,
    EAT_COW,
    EAT_PLANT,
    ENERGY,
    FOOD,
    HEALTH,
    LAVA,
    MOST_ITEMS,
    MOVE_DOWN,
    MOVE_LEFT,
    NOTHING,
    PLANT,
    SKELETON,
    SLEEP,
    SWORD_DAMAGE,
    VOID,
    WAKE_UP,
    WATER,
    ZOMBIE,
)
from dsr.envs.crafter.world import PLAYER_SLOT, RIPE_AFTER, Game, Thing, add, ground_at, hurt, move, thing_at

Rule = Any
"""A record of the type `RULE`."""


@compiled
def _can_afford(game: Game, rule: Rule) -> bool:
    lacking = 0
    for item in range(len(game.inventory)):
        lacking += game.inventory[item] < rule.needs[item]
    return lacking == 0


@compiled
def _pay(game: Game, rule: Rule) -> None:
    for item in range(len(game.inventory)):
        game.inventory[item] -= rule.needs[item]


@compiled
def _receive(game: Game, rule: Rule) -> None:
    for item in range(len(game.inventory)):
        game.inventory[item] += rule.gives[item]
    game.achievements[rule.achievement] += 1


@compiled
def _walk(game: Game, player: Thing, direction: int) -> None:
    player.facing = direction
    move(game, player, AHEAD[direction, 0], AHEAD[direction, 1])
    if game.ground[player.x, player.y] == LAVA:
        game.inventory[HEALTH] = 0


@compiled
def _harvest(game: Game, plant: Thing) -> None:
    if plant.timer > RIPE_AFTER:
        plant.timer = 0
        game.inventory[FOOD] += 4
        game.achievements[EAT_PLANT] += 1


@compiled
def _strike(game: Game, victim: Thing) -> None:
    damage = 1
    for item in range(len(game.inventory)):
        if game.inventory[item]:
            damage = max(damage, SWORD_DAMAGE[item])
    hurt(game, victim, damage)
    if victim.health > 0:
        return
    if victim.kind == ZOMBIE:
        game.achievements[DEFEAT_ZOMBIE] += 1
    elif victim.kind == SKELETON:
        game.achievements[DEFEAT_SKELETON] += 1
    elif victim.kind == COW:
        game.achievements[EAT_COW] += 1
        game.inventory[FOOD] += 6
        game.hunger = 0


@compiled
def _collect(game: Game, x: int, y: int) -> None:
    ground = ground_at(game, x, y)
    if ground == WATER:
        game.thirst = 0
    rule = COLLECTING[ground]
    if rule.achievement == NOTHING or not _can_afford(game, rule):
        return
    game.ground[x, y] = rule.leaves
    if uniform(game.stream) <= rule.chance:
        _receive(game, rule)


@compiled
def _use(game: Game, x: int, y: int) -> None:
    thing = thing_at(game, x, y)
    if thing.kind == VOID:
        _collect(game, x, y)
    elif thing.kind == PLANT:
        _harvest(game, thing)
    else:
        _strike(game, thing)


@compiled
def _place(game: Game, rule: Rule, x: int, y: int) -> None:
    has_room = thing_at(game, x, y).kind == VOID and rule.grounds[ground_at(game, x, y)]
    if not (has_room and _can_afford(game, rule)):
        return
    _pay(game, rule)
    _receive(game, rule)
    if rule.leaves == PLANT:
        add(game, PLANT, x, y)
    else:
        game.ground[x, y] = rule.leaves


@compiled
def _is_near(game: Game, player: Thing, ground: int) -> bool:
    if player.x == 0 or player.y == 0:
        return False  # There the stock game's slice of the map starts at -1, and so is empty.
    for x in range(player.x - 1, player.x + 2):
        for y in range(player.y - 1, player.y + 2):
            if ground_at(game, x, y) == ground:
                return True
    return False


@compiled
def _make(game: Game, player: Thing, rule: Rule) -> None:
    for ground in range(len(rule.grounds)):
        if rule.grounds[ground] and not _is_near(game, player, ground):
            return
    if _can_afford(game, rule):
        _pay(game, rule)
        _receive(game, rule)


@compiled
def _act(game: Game, action: int) -> None:
    player = game.things[PLAYER_SLOT]
    x, y = player.x + AHEAD[player.facing, 0], player.y + AHEAD[player.facing, 1]
    rule = CRAFTING[action]
    if MOVE_LEFT <= action <= MOVE_DOWN:
        _walk(game, player, action - MOVE_LEFT)
    elif action == DO:
        _use(game, x, y)
    elif action == SLEEP:
        game.is_asleep = game.inventory[ENERGY] < MOST_ITEMS[ENERGY]
    elif rule.leaves != NOTHING:
        _place(game, rule, x, y)
    elif rule.achievement != NOTHING:
        _make(game, player, rule)


@compiled
def _grow_needs(game: Game) -> None:
    pace = 0.5 if game.is_asleep else 1.0
    game.hunger += pace
    if game.hunger > 25:
        game.hunger = 0
        game.inventory[FOOD] -= 1
    game.thirst += pace
    if game.thirst > 20:
        game.thirst = 0
        game.inventory[DRINK] -= 1
    game.fatigue = min(game.fatigue - 1, 0.0) if game.is_asleep else game.fatigue + 1
    if not -10 <= game.fatigue <= 30:
        game.inventory[ENERGY] += 1 if game.fatigue < 0 else -1
        game.fatigue = 0


@compiled
def _heal_or_waste(game: Game) -> None:
    is_rested = game.inventory[ENERGY] > 0 or game.is_asleep
    if is_rested and game.inventory[FOOD] > 0 and game.inventory[DRINK] > 0:
        game.recovery += 2.0 if game.is_asleep else 1.0
    else:
        game.recovery -= 0.5 if game.is_asleep else 1.0
    if not -15 <= game.recovery <= 25:
        game.inventory[HEALTH] += 1 if game.recovery > 0 else -1
        game.recovery = 0


@compiled
def update_player(game: Game, action: int) -> None:
    if game.is_asleep and game.inventory[ENERGY] >= MOST_ITEMS[ENERGY]:
        game.is_asleep = False
        game.achievements[WAKE_UP] += 1
    if not game.is_asleep:
        _act(game, action)
    _grow_needs(game)
    _heal_or_waste(game)
    for item in range(len(game.inventory)):
        game.inventory[item] = max(0, min(game.inventory[item], MOST_ITEMS[item]))
    if game.inventory[HEALTH] < game.health_after_acting:
        game.is_asleep = False
    game.health_after_acting = game.inventory[HEALTH]
