"""Tiny runs of every stage."""

import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path

import torch
from lightning.pytorch import Callback, Trainer

import dsr
from dsr.envs import backend_for
from dsr.envs.fields import describe, parts_of
from dsr.envs.gym.probes import Step, with_examples

ROOT = Path(__file__).parents[1]
SMALL = "num_envs=4 eval_episodes=2 log_every=64 model.hidden=[8] model.memory=8 model.latent=4 logger=csv"
ROOMS = "env=multiroom env.rooms=2 env.room_size=4 env.grid_size=9 env.view_size=3 env.max_steps=20"
PARTITIONS = "partitions.gap=40 partitions.max=8"
REPLAY = "replay.size=256 replay.warmup=32 metric.batch=8"
REPLAY += f" metric.every=16 metric.target_every=48 {PARTITIONS}"
OPTIONS = "options.initial=2 options.max=7 options.threshold=0.2"
BOTTLENECK = "bottleneck.start=64 bottleneck.ramp=128"
FEATURES = "features.batch=8 features.every=32 play.length=8"
TINY = {
    "option_discovery": f"steps=640 options.horizon=8 {OPTIONS} {BOTTLENECK}",
    "goal_transfer": f"steps=640 rollout.length=8 {PARTITIONS}",
    "infobot_pretrain": f"steps=640 rollout.length=8 {BOTTLENECK}",
    "ee_pretrain": f"steps=640 {REPLAY}",
    "pellet_q": f"steps=640 {REPLAY} q.batch=8 q.every=16 q.target_every=48 epsilon.steps=400",
    "subgoal_discovery": f"steps=640 replay.size=1024 replay.warmup=32 {FEATURES}",
    "skill_learning": "steps=640 planner.length=8 hindsight.batch=8 hindsight.every=128",
}
PAPERS_STAGES = [stage for stage in TINY if stage not in ("subgoal_discovery", "skill_learning")]
SOURCE = {
    "goal_transfer": "option_discovery",
    "pellet_q": "ee_pretrain",
    "skill_learning": "subgoal_discovery",
}
BY_PPO = "agent=explorer_vector rollout.length=8 rollout.epochs=1 rollout.minibatches=2"
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
YARD = "env=gym env.id=toys:Yard-v0"
BELL = "env=gym env.id=bell_and_gem:BellAndGem-v0"
CORRIDOR = "env=gym env.id=toys:Corridor-v0"


def tiny(stage, more="", env=ROOMS):
    is_by_ppo = stage == "skill_learning" and (BY_PPO in more or "view=image" in env or "view=dict" in env)
    own = "steps=640 rollout.length=8" if is_by_ppo else TINY[stage]
    return f"stage={stage} {SMALL} {own} {env} {more}".split()


def words_for(stage, trained, more=""):
    source = "subgoal_discovery" if "bonus=subgoals" in more else SOURCE.get(stage)
    return tiny(stage, f"pretrained={trained(source)} {more}" if source else more)


def fit(stage, out=None, callbacks=(), resume=False, **options):
    """Fit a stage, or a list of overrides, in this process. With `out`, a run folder is written."""
    stage = dsr.build_stage(dsr.configure(*stage)) if isinstance(stage, list) else stage
    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    callbacks = [*callbacks, *([dsr.RunFolder(out, resume)] if out else [])]
    trainer = Trainer(max_epochs=1, callbacks=callbacks, **quiet | {"accelerator": "cpu"} | options)
    trainer.fit(stage, ckpt_path=out / "checkpoints/last.ckpt" if resume else None)
    return stage


class AfterBatch(Callback):
    def __init__(self, function):
        self.function = function

    def on_train_batch_end(self, trainer, stage, outputs, batch, index):
        self.function(stage, batch)


class BeforeBatch(Callback):
    """Unlike `AfterBatch`, it sees what the stage's own schedules did with the last batch."""

    def __init__(self, function):
        self.function = function

    def on_train_batch_start(self, trainer, stage, batch, index):
        self.function(stage, batch)


def backend_of(words):
    return backend_for(dsr.configure("stage=ee_pretrain", *words.split()).env)


def batches_of(overrides):
    batches = []
    stage = fit(overrides, callbacks=[AfterBatch(lambda _, batch: batches.append(batch))])
    return stage, batches


def interrupt_at(steps):
    return AfterBatch(lambda stage, _: stage.steps == steps and signal.raise_signal(signal.SIGTERM))


def fields_for(space, examples=None, categorical=None):
    """How dsr would read an env that shows these observations, or random samples of the space."""
    steps = (Step(example, {}) for example in examples or [space.sample() for _ in range(20)])
    return describe(with_examples(parts_of(space), steps), categorical)


def weights(folder):
    return torch.load(folder / "checkpoints/last.ckpt", weights_only=True)["state_dict"]


def differing(a, b):
    assert a.keys() == b.keys()
    return [key for key in a if not torch.equal(a[key], b[key])]


def start(*words, **options):
    path = os.pathsep.join(filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")]))
    env = os.environ | {"PYTHONPATH": path, "MASTER_ADDR": "127.0.0.1", "OMP_NUM_THREADS": "1"}
    env |= {"GLOO_SOCKET_IFNAME": LOOPBACK}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, *map(str, words)], env=env, **pipes, **options)


def finish(process, status=0):
    try:
        output, _ = process.communicate(timeout=500)
    finally:
        process.kill()
    assert process.returncode == status, output
    return output


def forked(function, **variables):
    """Start `function` in a process of its own, without the seconds that importing torch again would take."""

    def run():
        os.environ.update({name: str(value) for name, value in variables.items()})
        function()

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    return process


def join(*processes, status=0):
    try:
        for process in processes:
            process.join(500)
        assert [process.exitcode for process in processes] == [status] * len(processes)
    finally:
        for process in processes:
            process.kill()


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def train(*overrides, **options):
    """Run `train.py` as a user does."""
    return finish(start(ROOT / "train.py", *overrides, **options))


QUIET = "logger=csv model.hidden=[32] model.memory=16"


def final_scores(words, out):
    fit(f"{QUIET} {words}".split(), out)
    return dsr.load(out).summary["metrics"]
