"""Time dsr and its peers in turn, and show where dsr's time goes. Use an idle machine."""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
import ours
import peers
import torch
from shares import PARTS, Shares

import dsr
from dsr.cli.console import prepare_process
from dsr.config.schema import Config

Speed = Callable[[], float]
ENDLESS = "steps=100_000_000 +trainer.enable_progress_bar=false"
N5S4 = "env.rooms=5 env.room_size=4"
METRIC = "stage=ee_pretrain steps=320 replay.warmup=160 partitions.initial=2"
OPTIONS = "stage=option_discovery steps=3840 options.initial=32"
LEARNING_AT_ONCE = "replay.size=20_000 replay.warmup=256"
Q = f"stage=pellet_q {LEARNING_AT_ONCE} epsilon.steps=1 partitions.gap=1_000_000"
NATURE = "model.channels=[32,64,64] model.hidden=[512] model.dueling=false q.batch=64 q.every=8"
NATURE += " num_envs=16 q.priority=0 metric.tandem=true"
BATCH, Q_WARMUP, Q_WINDOW, FILL = 1024, 320, 768, 33_600


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


class Benchmark:
    def __init__(self, rounds: int, overrides: list[str]) -> None:
        self.rounds, self.overrides = rounds, overrides

    def config(self, words: str) -> Config:
        replays = words.startswith(("stage=ee_pretrain", "stage=pellet_q"))
        overrides = [word for word in self.overrides if replays or word != "compile=cuda-graph"]
        return dsr.configure(*f"{words} {ENDLESS}".split(), *overrides)

    def compare(self, work: str, mine: Speed, peer: str, theirs: Speed) -> None:
        speeds = [(mine(), theirs()) for _ in range(self.rounds)]
        ratios = [a / b for a, b in speeds]
        a, b = (f"{median(side):,.0f}" for side in zip(*speeds, strict=True))
        row(work, a, peer, b, f"{median(ratios):.3g} ({min(ratios):.3g} to {max(ratios):.3g})")

    def grid(self) -> None:
        actions = np.random.default_rng(0).integers(7, size=(1200, 256))
        mine = partial(ours.grid_speed, self.config("stage=goal_transfer env.room_size=10"), actions)
        self.compare(
            "Gridworld steps, N6S10", mine, "minigrid", partial(peers.minigrid_speed, actions[:, :4])
        )
        self.compare("Gridworld steps, N6S10", mine, "envpool", partial(peers.envpool_speed, actions[:480]))

    def actor_critic(self) -> None:
        # Eight batches are 128 steps of each env, so every window has one wave of new layouts.
        for work, words in (("A2C, N5S4", f"loss=a2c {N5S4}"), ("PPO, N5S4", N5S4), ("PPO, N6S25", "")):
            config = self.config(f"stage=goal_transfer bonus=none {words}")
            theirs = partial(peers.training_speed, peers.actor_critic(config), BATCH, 8 * BATCH)
            self.compare(work, partial(ours.training_speed, config, BATCH, 32 * BATCH), "SB3", theirs)

    def q_learning(self) -> None:
        with ours.pretrained(*METRIC.split()) as metric:
            nature, fast = (self.config(f"{Q} pretrained={metric} {words}") for words in (NATURE, ""))
            theirs = partial(peers.training_speed, peers.dqn(nature), Q_WARMUP, Q_WINDOW)
            # In a nearly empty replay every Monte Carlo return is cut short, and costs one more forward pass.
            filled = self.config(f"{Q} pretrained={metric} {NATURE} replay.size=50_000 replay.warmup={FILL}")
            mine = partial(ours.training_speed, filled, FILL + 64, Q_WINDOW, partitions=10)
            self.compare("Q-learning with pellets, Freeway", mine, "SB3's plain DQN", theirs)
            many, few = (partial(ours.training_speed, fast, Q_WARMUP, Q_WINDOW, count) for count in (100, 10))
            self.compare("`pellet_q` with 100 partitions", many, "itself with 10", few)

    def shares(self) -> None:
        header("stage", "steps/s", *PARTS)
        with ours.pretrained(*METRIC.split()) as metric, ours.pretrained(*OPTIONS.split()) as options:
            for words, warmup, steps, partitions in (
                ("stage=option_discovery options.initial=32", 8 * BATCH, 64 * BATCH, 0),
                (f"stage=goal_transfer pretrained={options}", BATCH, 48 * BATCH, 0),
                ("stage=infobot_pretrain", BATCH, 32 * BATCH, 0),
                (f"stage=ee_pretrain {LEARNING_AT_ONCE}", Q_WARMUP, 2 * Q_WINDOW, 0),
                (f"{Q} pretrained={metric}", Q_WARMUP, 2 * Q_WINDOW, 30),
            ):
                config, shares = self.config(words), Shares()
                speed = ours.training_speed(config, warmup, steps, partitions, shares)
                row(f"`{config.stage}`", f"{speed:,.0f}", *shares.percentages())


if __name__ == "__main__":
    everything = ["grid", "actor_critic", "q_learning", "shares"]
    parser = argparse.ArgumentParser("benchmarks/speed", description=__doc__)
    parser.add_argument("overrides", nargs="*", help="more settings for dsr, such as compile=true")
    parser.add_argument("--only", action="append", choices=everything)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    prepare_process()
    torch.set_num_threads(arguments.threads)
    chosen = [name for name in everything if name in (arguments.only or everything)]
    if chosen != ["shares"]:
        header("work", "dsr, steps/s", "peer", "peer, steps/s", "ratio")
    for name in chosen:
        getattr(Benchmark(arguments.rounds, arguments.overrides), name)()
