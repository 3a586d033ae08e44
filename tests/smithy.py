"""A crafting world on a still board. Its recipes are in `step`."""

from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]
FLOOR, WALL, AGENT, TREE, ROCK, BENCH, FORGE, GEM, COIN = range(9)
WOOD, STONE, PICK, DRILL, GEMS = range(5)


class Smithy(gymnasium.Env):
    """`use` and `craft` work on a tile beside the agent or, with `underfoot`, on the one that it stands on.

    With `pays`, the gem wins.
    """

    action_space = spaces.Discrete(6)
    observation_space = spaces.Dict(board=spaces.Box(0, 8, (8, 8), np.int64), bag=spaces.Box(0, 9, (5,)))
    action_names = ("up", "down", "left", "right", "use", "craft")
    tile_names = ("floor", "wall", "agent", "tree", "rock", "bench", "forge", "gem", "coin")
    entry_names: ClassVar = {"bag": ["wood", "stone", "pick", "drill", "gems"]}

    def __init__(self, underfoot=False, pays=False):
        self.underfoot, self.pays = underfoot, pays

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.board = np.pad(np.zeros((6, 6), np.int64), 1, constant_values=WALL)
        # Things stand on every other cell, so that none is walled in.
        cells = [(1 + index // 3 * 2, 1 + index % 3 * 2) for index in self.np_random.permutation(9)]
        for cell, tile in zip(cells, [TREE, TREE, TREE, TREE, ROCK, ROCK, BENCH, FORGE, GEM], strict=True):
            self.board[cell] = tile
        self.at, self.bag = (6, 6), np.zeros(5, np.float32)
        return self.show(), {"is_success": False}

    def show(self):
        board = self.board.copy()
        board[self.at] = AGENT
        return {"board": board, "bag": self.bag.copy()}

    def step(self, action):
        bag, beside = self.bag, [(self.at[0] + down, self.at[1] + across) for down, across in MOVES]
        reach = {self.board[cell]: cell for cell in ([self.at] if self.underfoot else beside)}
        if action < 4:
            tile = self.board[beside[action]]
            self.at = beside[action] if tile == FLOOR or (self.underfoot and tile != WALL) else self.at
        elif action == 4:
            for tile, item, can in ((GEM, GEMS, bag[DRILL]), (ROCK, STONE, bag[PICK]), (TREE, WOOD, True)):
                if tile in reach and can:
                    bag[item], self.board[reach[tile]] = bag[item] + 1, FLOOR
                    break
        elif FORGE in reach and bag[WOOD] and bag[STONE]:
            bag += [-1, -1, 0, 1, 0]
        elif BENCH in reach and bag[WOOD] >= 2:
            bag += [-2, 0, 1, 0, 0]
        has_won = bool(self.pays and bag[GEMS])
        return self.show(), float(has_won), has_won, False, {"is_success": has_won}


class Meadow(Smithy):
    """Coins roll by, and are collected by touch. A rat takes two blows. No count shows either."""

    RAT = GEM
    observation_space = spaces.Box(0, 8, (8, 8), np.int64)
    tile_names = (*Smithy.tile_names[:GEM], "rat", "coin")

    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        self.at, self.coins, self.rat, self.blows, self.time = (3, 3), [], (5, 5), 0, 0
        return self.show(), {"truth": ""}

    def show(self):
        board = np.pad(np.zeros((6, 6), np.int64), 1, constant_values=WALL)
        for cell, tile in (*((coin, COIN) for coin in self.coins), (self.rat, self.RAT), (self.at, AGENT)):
            if cell:
                board[cell] = tile
        return board

    def step(self, action):
        self.time, truth = self.time + 1, ""
        beside = [(self.at[0] + down, self.at[1] + across) for down, across in MOVES]
        if action < 4 and self.show()[beside[action]] in (FLOOR, COIN):
            self.at = beside[action]
        if action == 4 and self.rat in beside:
            self.blows += 1
            self.rat, truth = (None, "rat") if self.blows == 2 else (self.rat, "")
        if self.at not in self.coins and self.time % 4 == 0:
            self.coins = [(row, column + 1) for row, column in self.coins if column < 6]
            self.coins += [(int(self.np_random.integers(1, 5)), 1)] * (self.time % 16 == 0)
        if self.at in self.coins:
            self.coins.remove(self.at)
            truth = "coin"
        return self.show(), 0.0, False, False, {"truth": truth}


gymnasium.register("Smithy-v0", "smithy:Smithy", max_episode_steps=120)
gymnasium.register("Meadow-v0", "smithy:Meadow", max_episode_steps=120)
