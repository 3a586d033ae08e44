"""Crafter's names and recipes, as numbers and arrays that compiled code can read."""

from collections.abc import Iterable

import numpy as np
from crafter import constants

VIEW = 7, 9
"""The rows and columns of tiles that a frame shows above the inventory."""
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
AHEAD = np.array(list(DIRECTIONS.values()))
DOWN = list(DIRECTIONS).index("down")

GROUNDS = ["void", *constants.materials]
TILES = [
    *GROUNDS,
    *("player", "player-sleep", "cow", "zombie", "skeleton", "plant", "plant-ripe"),
    *(f"arrow-{direction}" for direction in DIRECTIONS),
]
TILE_IDS = {name: number for number, name in enumerate(TILES)}
TILE_IDS |= {f"player-{direction}": TILE_IDS["player"] for direction in DIRECTIONS}
ITEMS, ACTIONS, ACHIEVEMENTS = list(constants.items), constants.actions, constants.achievements


def _ids(known: list[str], names: str) -> np.ndarray:
    """Numba compiles a function anew for each Python integer that it is given, but not for NumPy's."""
    return np.array([known.index(name) for name in names.split()])


VOID, WATER, GRASS, STONE, PATH, SAND, TREE = _ids(TILES, "void water grass stone path sand tree")
LAVA, COAL, IRON, DIAMOND, TABLE, FURNACE = _ids(TILES, "lava coal iron diamond table furnace")
PLAYER, SLEEPER, COW, ZOMBIE, SKELETON = _ids(TILES, "player player-sleep cow zombie skeleton")
PLANT, RIPE_PLANT, ARROW = _ids(TILES, "plant plant-ripe arrow-left")
HEALTH, FOOD, DRINK, ENERGY = _ids(ITEMS, "health food drink energy")
MOVE_LEFT, MOVE_DOWN, DO, SLEEP = _ids(ACTIONS, "move_left move_down do sleep")
EAT_COW, EAT_PLANT, WAKE_UP = _ids(ACHIEVEMENTS, "eat_cow eat_plant wake_up")
DEFEAT_ZOMBIE, DEFEAT_SKELETON = _ids(ACHIEVEMENTS, "defeat_zombie defeat_skeleton")


def _amounts(items: dict[str, int]) -> np.ndarray:
    return np.array([items.get(item, 0) for item in ITEMS])


def _grounds(names: Iterable[str]) -> np.ndarray:
    return np.isin(GROUNDS, list(names))


FIRST_ITEMS = np.array([limits["initial"] for limits in constants.items.values()])
MOST_ITEMS = np.array([limits["max"] for limits in constants.items.values()])
SWORD_DAMAGE = _amounts({"wood_sword": 2, "stone_sword": 3, "iron_sword": 5})
FIRST_HEALTH = np.array([{"cow": 3, "zombie": 5, "skeleton": 3, "plant": 1}.get(name, 0) for name in TILES])

WALKABLE = _grounds(constants.walkable)
CAN_ENTER = np.tile(WALKABLE, (len(TILES), 1))
"""For each kind of thing, the grounds that it can move onto."""
CAN_ENTER[PLAYER, LAVA] = True
CAN_ENTER[ARROW, [WATER, LAVA]] = True

NOTHING = -1
RULE = np.dtype(
    [
        ("achievement", np.int64),
        ("needs", np.int64, len(ITEMS)),
        ("gives", np.int64, len(ITEMS)),
        ("chance", np.float64),
        ("leaves", np.int64),
        ("grounds", np.uint8, len(GROUNDS)),
    ],
    align=True,
)
"""`grounds` are those on which something can be placed, or those that must be near to make it."""


def _no_rules(count: int) -> np.ndarray:
    rules = np.zeros(count, RULE)
    rules["achievement"] = rules["leaves"] = NOTHING
    return rules


def _collecting() -> np.ndarray:
    rules = _no_rules(len(GROUNDS))
    for ground, recipe in constants.collect.items():
        rule = rules[TILE_IDS[ground]]
        (item,) = recipe["receive"]
        rule["achievement"] = ACHIEVEMENTS.index(f"collect_{item}")
        rule["needs"] = _amounts(recipe["require"])
        rule["gives"] = _amounts(recipe["receive"])
        rule["chance"] = recipe.get("probability", 1)
        rule["leaves"] = TILE_IDS[recipe["leaves"]]
    return rules


def _crafting() -> np.ndarray:
    rules = _no_rules(len(ACTIONS))
    for name, recipe in constants.place.items():
        rule = rules[ACTIONS.index(f"place_{name}")]
        rule["achievement"] = ACHIEVEMENTS.index(f"place_{name}")
        rule["needs"] = _amounts(recipe["uses"])
        rule["leaves"] = TILE_IDS[name]
        rule["grounds"] = _grounds(recipe["where"])
    for name, recipe in constants.make.items():
        rule = rules[ACTIONS.index(f"make_{name}")]
        rule["achievement"] = ACHIEVEMENTS.index(f"make_{name}")
        rule["needs"] = _amounts(recipe["uses"])
        rule["gives"] = _amounts({name: recipe["gives"]})
        rule["grounds"] = _grounds(recipe["nearby"])
    return rules


COLLECTING = _collecting()
"""A rule for each ground."""
CRAFTING = _crafting()
"""A rule for each action. Those that leave nothing make an item, and the others place something."""
