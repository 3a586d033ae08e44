"""The peers' side of the benchmark. Each takes its network, batch and updates from dsr's config."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecFrameStack

from dsr.config.schema import Config
from dsr.envs import backend_for
from dsr.methods.pellets.pellet_q import PelletConfig
from dsr.models.encoders import ObservationEncoder
from dsr.training.goal_transfer import TransferConfig

COMPASS = np.eye(4, dtype=np.float32)
VECTOR_ENVS = DummyVecEnv, partial(SubprocVecEnv, start_method="fork")


class GridEncoder(BaseFeaturesExtractor):
    """dsr's own trunk, on a view and a compass that are packed into one vector."""

    def __init__(self, space: gymnasium.Space, config: Config) -> None:
        super().__init__(space, config.model.hidden[-1])
        self.encoder = ObservationEncoder(backend_for(config.env).describe(), config.model)

    def forward(self, packed: torch.Tensor) -> torch.Tensor:
        grid = packed[:, :-4].view(-1, *self.encoder.shapes["grid"])
        return self.encoder({"grid": grid, "vector": packed[:, -4:]})


def packed_grid(config: Config) -> gymnasium.Env:
    env = backend_for(config.env).stock()
    space = gymnasium.spaces.Box(0, 255, (np.prod(env.observation_space["image"].shape) + 4,))
    return gymnasium.wrappers.TransformObservation(
        env, lambda seen: np.concatenate([seen["image"].ravel(), COMPASS[seen["direction"]]]), space
    )


class FrameEncoder(BaseFeaturesExtractor):
    """dsr's own trunk, on frames that have their channels first."""

    def __init__(self, space: gymnasium.Space, config: Config) -> None:
        super().__init__(space, config.model.hidden[-1])
        self.encoder = ObservationEncoder(backend_for(config.env).describe(), config.model)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return self.encoder({"pixels": frames})


def stock_env(config: Config) -> gymnasium.Env:
    return backend_for(config.env).stock()


def actor_critic(config: TransferConfig, vector_env: Callable[..., VecEnv] = DummyVecEnv) -> BaseAlgorithm:
    has_frames = backend_for(config.env).kind() == "pixels"
    make, encoder = (stock_env, FrameEncoder) if has_frames else (packed_grid, GridEncoder)
    rollout = config.rollout
    shared: dict[str, Any] = {
        "policy": "MlpPolicy",
        "env": vector_env([partial(make, config)] * config.num_envs),
        "n_steps": rollout.length,
        "learning_rate": config.optimizer.lr,
        "ent_coef": config.loss.entropy_coeff,
        "normalize_advantage": config.loss.normalize_advantage,
        "policy_kwargs": {
            "features_extractor_class": encoder,
            "normalize_images": False,
            "ortho_init": not has_frames,  # The trunk has its own, and channels-last weights refuse another.
            "features_extractor_kwargs": {"config": config},
            "net_arch": [],
        },
        "seed": 0,
        "device": config.trainer.accelerator,
    }
    if config.loss.name == "a2c":
        return A2C(use_rms_prop=False, **shared)
    minibatch = config.num_envs * rollout.length // rollout.minibatches
    return PPO(n_epochs=rollout.epochs, batch_size=minibatch, **shared)


def dqn(config: PelletConfig) -> BaseAlgorithm:
    """Its CnnPolicy is the Nature network."""
    rules = {"frameskip": 1, "repeat_action_probability": config.env.sticky}
    env = make_atari_env(f"ALE/{config.env.game.title()}-v5", config.num_envs, seed=0, env_kwargs=rules)
    return DQN(
        "CnnPolicy",
        VecFrameStack(env, 4),
        buffer_size=config.replay.size,
        learning_starts=config.replay.warmup,
        batch_size=config.q.batch,
        train_freq=1,
        gradient_steps=config.num_envs // config.q.every,
        target_update_interval=config.q.target_every,
        exploration_initial_eps=config.epsilon.final,
        exploration_final_eps=config.epsilon.final,
        seed=0,
        device=config.trainer.accelerator,
    )


def training_speed(agent: BaseAlgorithm, warmup: int, steps: int) -> float:
    """An agent goes on from where it stopped, since starting 64 stock envs can take half a minute."""
    if not agent.num_timesteps:
        agent.learn(warmup)
    first, began = agent.num_timesteps, time.perf_counter()
    agent.learn(steps, reset_num_timesteps=False)
    return (agent.num_timesteps - first) / (time.perf_counter() - began)


def minigrid_speed(actions: np.ndarray) -> float:
    env = gymnasium.make("MiniGrid-MultiRoom-N6-v0").unwrapped
    env.reset(seed=0)
    began = time.perf_counter()
    for action in actions.flat:
        if any(env.step(action)[2:4]):
            env.reset()
    return actions.size / (time.perf_counter() - began)
