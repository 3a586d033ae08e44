"""Stable-Baselines3's PPO, choosing among a run's skills."""

import argparse

import gymnasium
import numpy as np
from gymnasium.wrappers import TransformObservation
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import dsr


def make_env(run=None):
    env = gymnasium.make("MiniGrid-KeyCorridorS4R3-v0")
    if run:
        env = dsr.SkillActions(env, run)
    return TransformObservation(ImgObsWrapper(env), one_hot, gymnasium.spaces.MultiBinary(7 * 7 * 14))


def one_hot(view):
    return np.concatenate([np.eye(11)[view[..., 0]], np.eye(3)[view[..., 2]]], -1).ravel().astype(np.int8)


class StopAfter(BaseCallback):
    """One skill takes many of the env's steps, and those are what a budget should count."""

    def __init__(self, env_steps):
        super().__init__()
        self.steps_left = env_steps

    def _on_step(self):
        self.steps_left -= sum(info.get("env_steps", 1) for info in self.locals["infos"])
        return self.steps_left > 0


def train(run, steps, seed):
    envs = make_vec_env(lambda: make_env(run), 16, seed=seed)
    settings = {"n_steps": 32, "batch_size": 128, "n_epochs": 3, "learning_rate": 1.5e-3, "ent_coef": 0.01}
    return PPO("MlpPolicy", envs, seed=seed, device="cpu", **settings).learn(steps, StopAfter(steps))


def success_rate(agent, run, episodes=50):
    env, wins = make_env(run), 0
    for episode in range(episodes):
        observation, _ = env.reset(seed=10**6 + episode)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, _, terminated, truncated, _ = env.step(agent.predict(observation)[0])
        wins += terminated
    return wins / episodes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a skills run, or `none` for the same agent with the env's own actions")
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    run = None if arguments.run == "none" else dsr.load(arguments.run)
    print(f"success_rate {success_rate(train(run, arguments.steps, arguments.seed), run)}")
