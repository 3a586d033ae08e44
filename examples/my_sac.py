"""Stable-Baselines3's SAC with a run's bonus, on the run's own env."""

import argparse

from stable_baselines3 import SAC
from stable_baselines3.common.env_util import make_vec_env

import dsr


def train(run, scale, steps, seed):
    def make_env():
        return dsr.SubgoalBonus(run.make_env(), run, scale) if scale else run.make_env()

    envs = make_vec_env(make_env, 8, seed=seed)
    settings = {"learning_rate": 1e-3, "gamma": 0.98, "batch_size": 128, "ent_coef": "auto_0.1"}
    network = {"net_arch": [64, 64]}
    return SAC("MlpPolicy", envs, policy_kwargs=network, seed=seed, device="cpu", **settings).learn(steps)


def success_rate(agent, env, episodes=20):
    """For an env that terminates only at its goal."""
    wins = 0
    for episode in range(episodes):
        observation, _ = env.reset(seed=10**6 + episode)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, _, terminated, truncated, _ = env.step(agent.predict(observation)[0])
        wins += terminated
    return wins / episodes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a subgoal_discovery run on an env with continuous actions")
    parser.add_argument("--scale", type=float, default=200, help="of the bonus; 0 is the baseline")
    parser.add_argument("--steps", type=int, default=40_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    run = dsr.load(arguments.run)
    agent = train(run, arguments.scale, arguments.steps, arguments.seed)
    print(f"success_rate {success_rate(agent, run.make_env())}")
