"""Stable-Baselines3's PPO with a run's bonus."""

import argparse

import gymnasium
import numpy as np
from gymnasium.wrappers import TransformObservation, TransformReward
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import dsr


def make_env(run=None):
    env = gymnasium.make("MiniGrid-MultiRoom-N4-S5-v1")
    if run:
        env = dsr.SubgoalBonus(env, run)
    # What follows is the agent's own business: rewards that its critic can see, and flat one-hot views.
    env = TransformReward(ImgObsWrapper(env), lambda reward: 10 * reward)
    return TransformObservation(env, one_hot, gymnasium.spaces.MultiBinary(7 * 7 * 4))


def one_hot(view):
    kind, state = view[..., 0], view[..., 2]
    return np.stack([kind == 2, kind == 8, kind == 4, state > 0]).ravel().astype(np.int8)


def train(run, steps, seed):
    envs = make_vec_env(lambda: make_env(run), 16, seed=seed)
    settings = {"n_steps": 32, "batch_size": 128, "n_epochs": 3, "learning_rate": 1.5e-3, "gamma": 0.97}
    network = {"net_arch": [128, 64]}
    return PPO(
        "MlpPolicy", envs, ent_coef=0.01, policy_kwargs=network, seed=seed, device="cpu", **settings
    ).learn(steps)


def success_rate(agent, episodes=100):
    env, wins = make_env(), 0
    for episode in range(episodes):
        observation, _ = env.reset(seed=10**6 + episode)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, _, terminated, truncated, _ = env.step(agent.predict(observation)[0])
        wins += terminated
    return wins / episodes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run folder, or `none` for the same agent with no bonus")
    parser.add_argument("--steps", type=int, default=80_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    run = None if arguments.run == "none" else dsr.load(arguments.run)
    print(f"success_rate {success_rate(train(run, arguments.steps, arguments.seed))}")
