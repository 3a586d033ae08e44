"""Minutes to 90% on a goal env: dsr's whole command, and Stable-Baselines3's hindsight learners.

Each has one thread. A peer is stopped at four times dsr's time, and its scoring is not counted.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DDPG, SAC, TD3, HerReplayBuffer
from stable_baselines3.common.noise import NormalActionNoise

import dsr
from dsr.analysis.episodes import FIRST_HELD_OUT_SEED
from dsr.envs.registry import registered

TRAIN = Path(__file__).parents[1] / "train.py"
PEERS = {"SAC": SAC, "TD3": TD3, "DDPG": DDPG}
EPISODES, STEPS_BETWEEN_SCORES, GIVEN = 100, 20_000, 4


def dsr_minutes(env_id: str, steps: int, seed: int) -> tuple[float, float]:
    """The minutes include its start, its discovery, its scoring and its figures."""
    with tempfile.TemporaryDirectory() as folder:
        words = f"stage=goal_transfer env=gym env.id={env_id} steps={steps} seed={seed} threads=1".split()
        began = time.perf_counter()
        subprocess.run([sys.executable, TRAIN, *words, f"out={folder}/run"], check=True, capture_output=True)
        minutes = (time.perf_counter() - began) / 60
        return minutes, dsr.load(f"{folder}/run").summary["metrics"]["success_rate"]


def success_of(agent: Any, env: gymnasium.Env) -> float:
    successes = []
    for seed in range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + EPISODES):
        (observation, info), is_over = env.reset(seed=seed), False
        while not is_over:
            observation, _, *endings, info = env.step(agent.predict(observation, deterministic=True)[0])
            is_over = any(endings)
        successes.append(info["is_success"])
    return float(np.mean(successes))


def peer_minutes(name: str, env_id: str, seed: int, most: float) -> tuple[float, float, int]:
    """Its minutes, its best score and its steps. It has dsr's layers, batch and rate of updates."""
    env = gymnasium.make(env_id)
    noise = NormalActionNoise(np.zeros(env.action_space.shape), np.full(env.action_space.shape, 0.2))
    agent = PEERS[name](
        "MultiInputPolicy",
        env,
        replay_buffer_class=HerReplayBuffer,
        replay_buffer_kwargs={"n_sampled_goal": 4, "goal_selection_strategy": "future"},
        learning_rate=1e-3,
        learning_starts=1000,
        gamma=0.95,
        tau=0.05,
        train_freq=4,
        action_noise=None if name == "SAC" else noise,
        policy_kwargs={"net_arch": [128, 128, 128]},
        seed=seed,
    )
    minutes = best = 0.0
    while minutes < most and best < 0.9:
        began = time.perf_counter()
        agent.learn(STEPS_BETWEEN_SCORES, reset_num_timesteps=False)
        minutes += (time.perf_counter() - began) / 60
        best = max(best, success_of(agent, gymnasium.make(env_id)))
    return minutes, best, agent.num_timesteps


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="FetchPush-v4")
    parser.add_argument("--steps", type=int, default=36_000, help="dsr's, after its 4,096 of discovery")
    parser.add_argument("--seed", type=int, default=90)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    registered(arguments.env)
    ours, score = dsr_minutes(arguments.env, arguments.steps, arguments.seed)
    print(f"dsr: {score:.0%} after {ours:.1f} minutes", flush=True)
    for peer in arguments.peers:
        theirs, score, steps = peer_minutes(peer, arguments.env, arguments.seed, GIVEN * ours)
        print(f"{peer}: at best {score:.0%} within {theirs:.1f} minutes and {steps:,} steps", flush=True)
