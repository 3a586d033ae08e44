"""Atari on ale-py's native vector env. An episode is one life; the game goes on after it."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import ale_py
import gymnasium
import numpy as np
import torch
from ale_py.vector_env import AtariVectorEnv

from dsr.config.env import AtariSettings
from dsr.envs.actions import Choice
from dsr.envs.base import Backend, BatchedEnv, Started
from dsr.envs.names import action_names
from dsr.envs.observations import Arrays
from dsr.envs.spec import EnvSpec, Field
from dsr.errors import DsrError, unknown

STACK, SIDE, MOST_NOOPS = 4, 84, 30
POSITION_BYTES = {"freeway": [14], "montezuma_revenge": [42, 43], "venture": [85, 26]}
"""The RAM bytes that hold the player's position."""
TWO_PLAYERS_ONLY = ("combat", "joust", "maze_craze", "warlords")
"""ALE ships these ROMs, and ends the process that loads one."""
FIXED_GAME_FRAMES = 8192
"""The length of a game that no play shortens, such as Freeway."""
WATCHED_STEPS, MOST_SPRITE_SHARE = 500, 0.15
"""A view moves if, in this many random steps, a typical frame differs from the median frame in a larger share
of its pixels than sprites would cover. Still screens reach 0.12, and Robot Tank has 0.17.
"""


def rom_name(game: str) -> str:
    """The ROM that any usual spelling of a game names."""
    roms = {rom.replace("_", ""): rom for rom in ale_py.roms.get_all_rom_ids()}
    letters = re.sub(r"^ale/|(noframeskip|deterministic)?-v\d+$|[^a-z0-9]", "", game.lower())
    if letters not in roms:
        raise unknown("game", game, roms.values())
    if roms[letters] in TWO_PLAYERS_ONLY:
        raise DsrError(
            f"{roms[letters]} has no one-player mode, so ALE cannot run it. Choose another env.game."
        )
    return roms[letters]


def ale_seed(seed: int) -> int:
    """The vector env takes 31 bits, and held-out seeds have 32."""
    return int(np.random.SeedSequence(seed).generate_state(1)[0] >> 1)


class AtariEnv(BatchedEnv):
    works_ahead = True

    def __init__(self, emulators: AtariVectorEnv, spec: EnvSpec, seed: int) -> None:
        super().__init__(spec, emulators.num_envs)
        self.emulators = emulators
        self.is_stepping = False
        self.first_seed: int | None = seed
        self.pixels = np.zeros((self.size, STACK, SIDE, SIDE), np.uint8)
        self.lives = np.zeros(self.size, np.int32)

    def restart(self, which: np.ndarray) -> Arrays:
        options = None if which.all() else {"reset_mask": which}
        frame, info = self.emulators.reset(seed=self.first_seed, options=options)
        self.first_seed, self.lives = None, info["lives"].copy()
        self._start_stacks(which, frame)
        return {"pixels": self.pixels}

    def _start_stacks(self, which: np.ndarray, frame: np.ndarray) -> None:
        self.pixels = self.pixels.copy()
        self.pixels[which] = 0
        self.pixels[which, -1:] = frame[which]

    def send(self, action: np.ndarray) -> None:
        self.emulators.send(action)
        self.is_stepping = True

    def advance(self, action: np.ndarray) -> tuple[Arrays, Arrays, Arrays]:
        if not self.is_stepping:
            self.send(action)
        self.is_stepping = False
        frame, reward, game_over, truncated, info = self.emulators.recv()
        restarted = game_over | truncated
        life_lost = np.where(restarted, game_over & (self.lives > 0), info["lives"] < self.lives)
        self.lives = info["lives"].copy()

        reached = self.pixels = np.concatenate([self.pixels[:, 1:], frame], axis=1)
        if restarted.any():
            reached[restarted, -1:] = info["final_obs"][restarted]
        if (done := restarted | life_lost).any():
            self._start_stacks(done, frame)
        outcome = {
            "reward": reward.astype(np.float32),
            "terminated": game_over | life_lost,
            "truncated": truncated.copy(),
            "life_lost": life_lost,
            "game_over": restarted,
        }
        return {"pixels": reached}, outcome, {"pixels": self.pixels}


class Game(gymnasium.Env):
    """One game that is emulated on a thread of its own. It gives the same frames as the stock env."""

    def __init__(self, emulator: AtariVectorEnv) -> None:
        self.emulator = emulator

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        frames, info = self.emulator.reset(seed=seed)
        return frames[0], {"lives": info["lives"][0]}

    def send(self, action: int) -> None:
        self.emulator.send(np.array([action]))

    def receive(self) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        frames, reward, terminated, truncated, info = self.emulator.recv()
        return frames[0], reward[0], terminated[0], truncated[0], {"lives": info["lives"][0]}


class RandomStart(gymnasium.Wrapper):
    """For games such as Backgammon, whose action 0 is not the NOOP that `AtariPreprocessing` needs."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(seed=seed, options=options)
        for _ in range(self.np_random.integers(1, MOST_NOOPS + 1)):
            self.get_wrapper_attr("ale").act(ale_py.Action.NOOP)
        return result


class AtariBackend(Backend):
    def __init__(self, settings: AtariSettings) -> None:
        self.settings = settings
        self.rom = rom_name(settings.game)
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self.rules: dict[str, Any] = {
            "repeat_action_probability": settings.sticky,
            "full_action_space": settings.full_action_space,
            "max_num_frames_per_episode": settings.max_steps * settings.frame_skip,
        }

    def kind(self) -> str:
        return "pixels"

    def task(self) -> dict[str, Any]:
        _, info = self._emulators(1).reset(seed=0)
        return {"task": "atari", "lives": bool(info["lives"][0])}

    def view_moves(self) -> bool:
        emulator = self._emulators(1)
        emulator.reset(seed=0)
        actions = np.random.default_rng(0).integers(emulator.single_action_space.n, size=(WATCHED_STEPS, 1))
        frames = np.stack([emulator.step(action)[0].ravel() for action in actions])
        differs = frames != np.median(frames, 0)
        return bool(np.median(differs.mean(1)) > MOST_SPRITE_SHARE)

    def describe(self, earlier: EnvSpec | None = None) -> EnvSpec:
        shape = (STACK, SIDE, SIDE)
        with closing(self.stock()) as env:
            action = Choice(count=int(self._emulators(1).single_action_space.n))
            names = action_names(env, action)
        return EnvSpec(
            action=action,
            shapes={"pixels": shape},
            fields=[Field(kind="frames", shape=shape)],
            extras=[],
            frame_stack=STACK,
            has_lives=True,
            action_names=names,
            episode_steps=min(self.settings.max_steps, FIXED_GAME_FRAMES // self.settings.frame_skip),
            dying_steps=80 if self.rom == "venture" else 30,
            dynamics={
                "env.game": self.rom,
                "env.sticky": self.settings.sticky,
                "env.frame_skip": self.settings.frame_skip,
                "env.full_action_space": self.settings.full_action_space,
            },
        )

    def _emulators(self, size: int, stack: int = 1) -> Any:
        return AtariVectorEnv(
            self.rom,
            size,
            num_threads=min(size, torch.get_num_threads()),
            autoreset_mode="SameStep",
            frameskip=self.settings.frame_skip,
            noop_max=MOST_NOOPS,
            stack_num=stack,
            reward_clipping=False,
            use_fire_reset=False,
            **self.rules,
        )

    def batched(self, spec: EnvSpec, size: int, seed: int) -> BatchedEnv:
        # Single frames, which AtariEnv stacks so that no stack spans a lost life.
        return AtariEnv(self._emulators(size), spec, seed)

    def started_for_score(self, seeds: Sequence[int]) -> list[Started]:
        """Each game gets its own emulator, since one vector env would go on emulating the games that are
        over.
        """
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return list(pool.map(self._started_game, seeds))

    def _started_game(self, seed: int) -> Started:
        game = Game(self._emulators(1, STACK))
        return game, *game.reset(seed=ale_seed(seed))

    def step_each(self, envs: list[Any], actions: list[Any]) -> list[Any]:
        if not isinstance(envs[0], Game):
            return super().step_each(envs, actions)
        # Keep a few more games running than there are threads, so that no core waits for this loop.
        ahead, steps = 2 * torch.get_num_threads() - 1, []
        for i, (game, action) in enumerate(zip(envs, actions, strict=True)):
            if i >= ahead:
                steps.append(envs[i - ahead].receive())
            game.send(action)
        return steps + [game.receive() for game in envs[-ahead:]]

    def stock(self, render: bool = False) -> gymnasium.Env:
        name = self.rom.title().replace("_", "")
        env = gymnasium.make(
            f"ALE/{name}-v5",
            frameskip=1,
            obs_type="grayscale",
            render_mode="rgb_array" if render else None,
            **self.rules,
        )
        noops = MOST_NOOPS
        if env.get_wrapper_attr("get_action_meanings")()[0] != "NOOP":
            env, noops = RandomStart(env), 0
        env = gymnasium.wrappers.AtariPreprocessing(env, noops, self.settings.frame_skip, SIDE)
        return gymnasium.wrappers.FrameStackObservation(env, STACK, padding_type="zero")

    def true_position(self, env: Any, arrays: Arrays) -> np.ndarray | None:
        if self.rom not in POSITION_BYTES:
            return None
        return env.unwrapped.ale.getRAM()[POSITION_BYTES[self.rom]].astype(np.float32)
