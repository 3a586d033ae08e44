"""Time dsr and its peers in turn, and show where dsr's time goes. Use an idle machine."""

import argparse
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import commands
import numpy as np
import ours
import peers
import torch
from commands import TREE
from shares import PARTS, Products, Shares

import dsr
from dsr.analysis.scores import number
from dsr.cli.process import prepare_process
from dsr.config.schema import Config

Speed = Callable[[], float]
ENDLESS = "steps=100_000_000 +trainer.enable_progress_bar=false"
N5S4 = "env.rooms=5 env.room_size=4"
METRIC = "stage=ee_pretrain steps=320 replay.warmup=160 partitions.initial=2"
OPTIONS = "stage=option_discovery steps=3840 options.initial=32"
LEARNING_AT_ONCE = "replay.size=20_000 replay.warmup=256"
Q = f"stage=pellet_q {LEARNING_AT_ONCE} epsilon.steps=1 partitions.gap=1_000_000"
NATURE = "model.channels=[32,64,64] model.hidden=[512] model.dueling=false q.batch=64 q.every=8"
NATURE += " num_envs=16 q.priority=0 metric.tandem=true model.bf16=false"
SHORT_GAMES = "env.max_steps=400 eval_episodes=1"
ON_FRAMES = "stage=ee_pretrain", "stage=pellet_q"
CRAFTER_DISCOVERY = "stage=subgoal_discovery env=crafter steps=2048 replay.warmup=1024"
SKILLS = "stage=skill_learning env=crafter"
DOOR_KEY = "stage=subgoal_discovery env=gym env.id=MiniGrid-DoorKey-8x8-v0"
REACHER = (
    "stage=skill_learning env=gym env.id=MountainCarContinuous-v0 pretraining.steps=5000 eval_episodes=1"
)
PPO = "stage=goal_transfer bonus=none"
CRAFTER_PPO = f"{PPO} env=crafter subgoals_agent=true model.action_trace=false"
LAST_RELEASE = "d17eeec"
WHOLE_STEPS = 1_000_000
"""The default budget of `goal_transfer`."""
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
        replays = words.startswith(ON_FRAMES)
        overrides = [word for word in self.overrides if replays or word != "compile=cuda-graph"]
        return dsr.configure(*f"{words} {ENDLESS}".split(), *overrides)

    def compare(self, work: str, mine: Speed, peer: str, theirs: Speed, unit: str = "steps/s") -> None:
        """The ratio says how many times as fast dsr is, in either unit."""
        figures = [(mine(), theirs()) for _ in range(self.rounds)]
        ratios = [a / b if unit == "steps/s" else b / a for a, b in figures]
        a, b = (f"{median(side):,.0f} {unit}" for side in zip(*figures, strict=True))
        middle, least, most = (number(pick(ratios)) for pick in (median, min, max))
        row(work, a, peer, b, f"{middle} ({least} to {most})")

    def grid(self) -> None:
        actions = np.random.default_rng(0).integers(7, size=(1200, 256))
        mine = partial(ours.grid_speed, self.config("stage=goal_transfer env.room_size=10"), actions)
        self.compare(
            "Gridworld steps, N6S10", mine, "minigrid", partial(peers.minigrid_speed, actions[:, :4])
        )

    def actor_critic(self) -> None:
        # Eight batches are 128 steps of each env, so every window has one wave of new layouts.
        for work, words in (("A2C, N5S4", f"loss=a2c {N5S4}"), ("PPO, N5S4", N5S4), ("PPO, N6S25", "")):
            config = self.config(f"{PPO} {words}")
            theirs = partial(peers.training_speed, peers.actor_critic(config), BATCH, 8 * BATCH)
            self.compare(work, partial(ours.training_speed, config, BATCH, 64 * BATCH), "SB3", theirs)

        def whole_command() -> float:
            return WHOLE_STEPS / commands.whole_seconds(TREE, f"{PPO} steps={WHOLE_STEPS}")

        self.compare("PPO, N6S25, the whole command", whole_command, "SB3", theirs)

    def q_learning(self) -> None:
        with ours.pretrained(*METRIC.split()) as metric:
            nature, fast = (self.config(f"{Q} pretrained={metric} {words}") for words in (NATURE, ""))
            theirs = partial(peers.training_speed, peers.dqn(nature), Q_WARMUP, Q_WINDOW)
            # In a nearly empty replay every Monte Carlo return is cut short, and costs one more forward pass.
            filled = self.config(f"{Q} pretrained={metric} {NATURE} replay.size=50_000 replay.warmup={FILL}")
            mine = partial(ours.training_speed, filled, FILL + 64, Q_WINDOW, partitions=10)
            self.compare("Q-learning with pellets, Freeway", mine, "SB3's plain DQN", theirs)
            many, few = (partial(ours.training_speed, fast, Q_WARMUP, Q_WINDOW, size) for size in (100, 10))
            self.compare("`pellet_q` with 100 partitions", many, "itself with 10", few)

    def frames(self) -> None:
        """Stable-Baselines3 tries each of its vector envs, and goes on with the faster."""
        config = self.config(f"{CRAFTER_PPO} num_envs=16 rollout.length=64 rollout.minibatches=4")
        agents = [peers.actor_critic(config, vector_env) for vector_env in peers.VECTOR_ENVS]
        best = max(agents, key=lambda agent: peers.training_speed(agent, BATCH, BATCH))
        mine = partial(ours.training_speed, config, 2 * BATCH, 8 * BATCH)
        self.compare("PPO, Crafter's frames", mine, "SB3", partial(peers.training_speed, best, 0, 2 * BATCH))
        for agent in agents:
            agent.get_env().close()

    def release(self) -> None:
        """Beside the last release, to catch what has become slower. No page quotes it."""
        with commands.tree_of(LAST_RELEASE) as old:

            def both(
                work: str, measure: Callable[[Path, Any], float], inputs: Sequence[Any], unit: str
            ) -> None:
                mine, theirs = map(partial, [measure] * 2, (TREE, old), inputs)
                self.compare(work, mine, LAST_RELEASE, theirs, unit)

            # These short runs also compile each side's code.
            short = f"{DOOR_KEY} steps=8000 eval_episodes=1"
            with commands.trained(TREE, short) as own, commands.trained(old, short) as earlier:
                both(
                    "`SubgoalBonus`, for each step of DoorKey-8x8",
                    commands.bonus_microseconds,
                    [own, earlier],
                    "µs",
                )
            both("The message for a mistyped key", commands.reply_milliseconds, ["stepz=1"] * 2, "ms")
            both("Discovery on DoorKey-8x8, the whole command", commands.whole_seconds, [DOOR_KEY] * 2, "s")
            with commands.trained(old, f"{METRIC} {SHORT_GAMES}") as metric:
                words = f"{Q} pretrained={metric} env.max_steps=27000 log_every=512"
                speed = partial(commands.steps_per_second, warmup=1024, steps=3072)
                both("`pellet_q` on Freeway", speed, [words] * 2, "steps/s")

    def ranks(self) -> None:
        """One rank beside two, each with one thread: with the same batch, and with one that grows."""
        header("work", "one rank", "two ranks", "with `batch_scale=2`")
        two = "trainer.devices=2 trainer.strategy=ddp"
        with ours.pretrained(*f"{METRIC} {SHORT_GAMES}".split()) as metric:
            for work, words, steps in (
                ("`option_discovery`", "stage=option_discovery options.initial=32", 240 * BATCH),
                ("`goal_transfer`, N6S25", "stage=goal_transfer bonus=count", 96 * BATCH),
                ("`infobot_pretrain`", "stage=infobot_pretrain", 64 * BATCH),
                ("`subgoal_discovery`", f"stage=subgoal_discovery {LEARNING_AT_ONCE}", 48 * BATCH),
                ("`skill_learning`, the reacher", REACHER, 4 * BATCH),
                ("`ee_pretrain`, Freeway", f"stage=ee_pretrain {LEARNING_AT_ONCE}", 3 * BATCH),
                ("`pellet_q`, Freeway", f"{Q} pretrained={metric} env.max_steps=27000", 3 * BATCH),
            ):
                words += f" steps=1e8 log_every={steps // 2} threads=1 trainer.accelerator=cpu"
                speed = partial(commands.steps_per_second, TREE, warmup=steps // 2, steps=steps)
                rounds = [
                    [speed(f"{words} {more}") for more in ("", two, f"{two} batch_scale=2")]
                    for _ in range(self.rounds)
                ]
                alone, *together = map(median, zip(*rounds, strict=True))
                row(work, f"{alone:,.0f} steps/s", *(f"{each / alone:.2f}" for each in together))

    def shares(self) -> None:
        header("work", "steps/s", *PARTS, "matrix products")
        with ours.pretrained(*METRIC.split()) as metric, ours.pretrained(*OPTIONS.split()) as options:
            for work, words, steps, partitions in (
                ("`option_discovery`", "stage=option_discovery options.initial=32", 30 * 1920, 0),
                ("Decision states, N6S25", f"stage=goal_transfer pretrained={options}", 16 * BATCH, 0),
                ("PPO, N5S4", f"{PPO} {N5S4}", 32 * BATCH, 0),
                ("PPO, N6S25", PPO, 32 * BATCH, 0),
                ("PPO, Crafter's frames", CRAFTER_PPO, 6 * BATCH, 0),
                ("Discovery, DoorKey-8x8", f"{DOOR_KEY} {LEARNING_AT_ONCE}", 8 * BATCH, 0),
                ("Discovery, Crafter's frames", f"{CRAFTER_DISCOVERY} replay.size=20_000", 4 * BATCH, 0),
                ("`pellet_q`, Freeway", f"{Q} pretrained={metric}", BATCH, 30),
            ):
                config, shares, products = self.config(words), Shares(), Products()
                speed = ours.training_speed(config, steps // 3, steps, partitions, shares)
                ours.training_speed(config, steps // 3, steps, partitions, products)
                row(work, f"{speed:,.0f}", *shares.percentages(), f"{products.seconds() * speed / steps:.0%}")

    def devices(self) -> None:
        header("work", "CPU", "CUDA", "`compile=cuda-graph`")
        lives = "env.game=montezuma_revenge"
        with (
            ours.pretrained(*OPTIONS.split()) as options,
            ours.pretrained(*CRAFTER_DISCOVERY.split()) as crafter,
            ours.pretrained(*f"{METRIC} {SHORT_GAMES}".split()) as freeway,
            ours.pretrained(*f"{METRIC} {SHORT_GAMES} {lives}".split()) as montezuma,
        ):
            for work, words, steps, partitions in (
                ("`option_discovery`", "stage=option_discovery options.initial=32", 32 * BATCH, 0),
                ("`goal_transfer`", f"stage=goal_transfer pretrained={options}", 16 * BATCH, 0),
                ("`infobot_pretrain`", "stage=infobot_pretrain", 16 * BATCH, 0),
                ("`subgoal_discovery`", f"stage=subgoal_discovery {LEARNING_AT_ONCE}", 2 * BATCH, 0),
                ("`skill_learning`, Crafter's frames", f"{SKILLS} pretrained={crafter}", 16 * BATCH, 0),
                ("`ee_pretrain`, Freeway", f"stage=ee_pretrain {LEARNING_AT_ONCE}", 2 * BATCH, 0),
                ("`pellet_q`, Freeway", f"{Q} pretrained={freeway}", 2 * BATCH, 30),
                ("`pellet_q`, Montezuma's Revenge", f"{Q} pretrained={montezuma}", 2 * BATCH, 30),
            ):
                settings = ["trainer.accelerator=cpu", "trainer.accelerator=cuda"]
                if replays := words.startswith(ON_FRAMES):
                    settings.append("trainer.accelerator=cuda compile=cuda-graph")
                configs = (self.config(f"{words} {setting}") for setting in settings)
                speeds = [ours.training_speed(config, steps // 4, steps, partitions) for config in configs]
                cells = [f"{speed:,.0f}" for speed in speeds]
                if not replays:
                    cells.append("")
                row(work, *cells)


if __name__ == "__main__":
    everything = ["grid", "actor_critic", "frames", "q_learning", "release", "ranks", "shares"]
    if torch.cuda.is_available():
        everything.append("devices")
    parser = argparse.ArgumentParser("benchmarks/speed", description=__doc__)
    parser.add_argument("overrides", nargs="*", help="more settings for dsr, such as compile=true")
    parser.add_argument("--only", action="append", choices=everything)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    prepare_process()
    torch.set_num_threads(arguments.threads)
    chosen = [name for name in everything if name in (arguments.only or everything)]
    if set(chosen) - {"ranks", "shares", "devices"}:
        header("work", "dsr", "peer", "its figure", "ratio")
    for name in chosen:
        getattr(Benchmark(arguments.rounds, arguments.overrides), name)()
