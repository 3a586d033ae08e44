"""A mistake gets one short message, before anything is written."""

import json
import shutil

import pytest
import torch
from helpers import ROOMS, tiny

import dsr
from dsr.envs.atari import rom_name

MISTAKES = {
    "stage=option_discover": "Did you mean 'option_discovery'",
    "stage=goal_transfer bonus=cuont": "Did you mean 'count'",
    "env=mase": "Did you mean 'maze'",
    "recipe=papre": "Did you mean 'paper'",
    "stpes=5": "Did you mean 'steps'",
    "env.room=3": "Did you mean 'env.rooms'",
    "+env.room=3": "Did you mean 'env.rooms'",
    "+trainer.profile=simple": "Did you mean 'trainer.profiler'",
    "+loss.entropy_coef=1": "Did you mean 'entropy_coeff'",
    "stage=ee_pretrain env.game=frewway": "Did you mean 'freeway'",
    "env=gym env.id=CartPol-v1": "Did you mean 'CartPole-v1'",
    "env=gym env.id=nowhere:Thing-v0": "Cannot import nowhere:Thing-v0",
    "env=gym": "Add env.id=",
    "env=gym env.id=CartPole-v1 env.kwargs.colour=red": "check env.kwargs",
    "env=gym env.id=toys:Corridor-v0 env.position_key=y": "Choose from: x",
    "stage=pellet_q env=gym env.id=Pendulum-v1": "not continuous",
    "env=gym env.id=toys:Yard-v0 env.kwargs.actions=tuple": "takes Discrete, MultiDiscrete",
    "env=gym env.id=toys:Yard-v0 figures.axes=[0,3]": "from 0 to 2",
    "env=atari": "needs positions",
    "steps=-1": "steps=-1: it should be greater than or equal to 1",
    "steps=many": "steps='many'",
    "steps": "Write key=value",
    "seed=0,1": "Add -m",
    "env.view_size=4": "must be odd",
    "bottleneck.beta=-1": "bottleneck.beta=-1",
    "options.initial=64": "must not exceed options.max",
    "env.rooms=40 env.room_size=4 env.grid_size=20": "Raise env.grid_size",
    "loss=ppo": "loss=ppo is not for stage=option_discovery",
    "stage=goal_transfer bonus=none loss=ds_vic": "loss=ds_vic is not for stage=goal_transfer",
    "stage=pellet_q env=atari bonus=count": "reads cell, which env=atari does not provide",
    "stage=goal_transfer": "dsr-train stage=option_discovery",
    "stage=pellet_q env.game=venture pretrained=gone": "ee_pretrain env=atari env.game=venture out=gone",
    "stage=ee_pretrain replay.size=1e10 steps=1e10": "needs 71,830.0 GB",
    "trainer.devices=3 trainer.accelerator=cpu": "cannot be split over 3 ranks",
    "compile=cuda-graph": "only for stage=ee_pretrain",
    "stage=ee_pretrain compile=cuda-graph trainer.accelerator=cpu": "needs one CUDA device",
    "trainer.accelerator=gpus": "Bad trainer settings",
    "loss._target_=nowhere.Loss": "Cannot import loss._target_",
    "stage=ee_pretrain metric.lr=1e-3": "Did you mean 'optimizer.lr'",
    "stage=goal_transfer loss=ppo loss.name=a2c": "disagree",
    "stage=goal_transfer bonus.name=mine": "Unknown bonus 'mine'",
    "stage=goal_transfer bonus=count bonus.cap=1": "Unknown argument of Novelty",
    "loss.entropy_coeff=-1": "loss.entropy_coeff=-1",
    "stage=pellet_q model.recurrent=true": "would do nothing here",
    "env=mountain_car model.grid_cnn=true": "would do nothing here",
    "stage=infobot_pretrain rollout.standardize_each_step=true": "what a nat costs",
    "env=maze env.rooms=3": "only for env=multiroom",
    "env=mountain_car env.max_steps=5 env.kwargs.max_episode_steps=6": "give only one",
    "env=gym env.id=toys:Corridor-v0 env.success=is_sucess": "Did you mean 'is_success'",
    "trainer.gradient_clip_val=1": "optimizer.max_grad_norm",
    "trainer.strategy=ddp_spawn": "trainer.strategy='ddp_spawn'",
    "trainer.strategy=ddp_fork": "trainer.strategy='ddp_fork'",
    "hydra.run.dir=here": "give out=",
    "-m seed=0,1 hydra.sweep.dir=here": "give out=",
    "-m seed=range(0,1000000000)": "at most 10,000 jobs",
    "num_envs=1e9": "less than or equal to 16384",
    "stage=goal_transfer rollout.length=1e9": "less than or equal to 100000",
    "stage=goal_transfer bonus=none num_envs=16384 rollout.length=1e5": "GB of memory",
    "model.hidden=[1000000]": "less than or equal to 8192",
    "model.memory=1e6": "less than or equal to 8192",
    "options.max=1e6": "less than or equal to 1024",
    "threads=1e6": "less than or equal to 1024",
    "seed=99999999999999999999": "less than or equal to",
    "env.max_steps=1e12": "less than or equal to 10000000",
    "stage=ee_pretrain env.max_steps=1e9": "less than or equal to 10000000",
    "env=mountain_car env.subprocesses=each num_envs=5000": "at most 1024",
    **{
        f"stage=ee_pretrain env.game={rom}": "no one-player mode"
        for rom in ("combat", "joust", "maze_craze", "warlords")
    },
    "resume=gone": "it does not exist",
    "--config-dir gone": "is not a folder",
    "-m stage=goal_transfer bonus=none,decision_states": "needs pretrained=RUN",
    "-m seed=0,0": "Two jobs of this sweep are the same",
    "-m seed=0,1 hydra/launcher=joblob": "Did you mean 'joblib'",
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_in_the_command(words, cli, tmp_path):
    message, _ = cli(*words.split())
    assert MISTAKES[words] in message and len(message) < 500
    assert not list(tmp_path.iterdir())


def _flip_a_bit(run):
    content = bytearray((run / "checkpoints/last.ckpt").read_bytes())
    weight = torch.load(run / "checkpoints/last.ckpt")["state_dict"]["network.encoder.state.weight"]
    content[content.index(weight.numpy().tobytes())] ^= 1
    (run / "checkpoints/last.ckpt").write_bytes(content)


def _edit(run, name, old, new):
    (run / name).write_text((run / name).read_text().replace(old, new))


DAMAGE = {
    "no checkpoints/last.ckpt": lambda run: (run / "checkpoints/last.ckpt").unlink(),
    "last.ckpt is damaged": lambda run: (run / "checkpoints/last.ckpt").write_bytes(b"PK"),
    "is damaged, or holds": _flip_a_bit,
    "is unreadable": lambda run: (run / "config.yaml").write_text("{"),
    "does not fit its weights": lambda run: _edit(run, "config.yaml", "latent: 4", "latent: 5"),
    "Upgrade dsr": lambda run: (run / "summary.json").write_text(json.dumps({"format": 99})),
}


@pytest.mark.parametrize("expected", DAMAGE)
def test_a_damaged_pretrained_run(expected, cli, trained, tmp_path):
    DAMAGE[expected](shutil.copytree(trained("option_discovery"), tmp_path / "earlier"))
    assert expected in cli(*tiny("goal_transfer", "pretrained=earlier"))[0]
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("stage", "more", "expected"),
    [
        ("ee_pretrain", "", "is of stage=ee_pretrain"),
        ("option_discovery", "env.view_size=5", "its env.view_size is 3, and here it is 5"),
        ("option_discovery", "bonus=diayn", "loss=diayn"),
    ],
)
def test_a_pretrained_run_that_does_not_suit(stage, more, expected, cli, trained):
    assert expected in cli(*tiny("goal_transfer", f"pretrained={trained(stage)} {more}"))[0]


def test_an_out_that_holds_a_run_is_never_overwritten(cli, trained):
    run = trained("option_discovery")
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    assert f"resume={run}" in cli(f"out={run}")[0]
    assert "seed cannot change on resume" in cli(f"resume={run}", "seed=3")[0]
    assert "is a file" in cli(f"out={run}/config.yaml")[0]
    assert "already holds a run" in cli("-m", "seed=0,1", f"out={run}")[0]
    assert before == {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


@pytest.mark.parametrize("steps", ["1e6", "1_000_000", "1000000.0"])
def test_usual_spellings_of_numbers(steps):
    assert dsr.configure(f"steps={steps}").steps == 10**6


@pytest.mark.parametrize(
    "game",
    ["MontezumaRevenge", "montezuma_revenge", "ALE/MontezumaRevenge-v5", "MontezumaRevengeNoFrameskip-v4"],
)
def test_usual_spellings_of_games(game):
    assert rom_name(dsr.configure("stage=ee_pretrain", f"env.game={game}").env.game) == "montezuma_revenge"


@pytest.mark.parametrize("name", ["my runs (é, 1)/a=b", "007", "it's $5"])
def test_usual_spellings_of_paths(name, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    out = name if name == "007" else f"~/{name}"
    assert cli(*tiny("ee_pretrain", "steps=64"), f"out={out}")[0] == 0
    assert cli(*tiny("pellet_q", "steps=64", env=""), f"pretrained={out}", "out=later")[0] == 0
    assert cli(f"resume={out}", "steps=96")[0] == 0
    assert dsr.load(out).summary["steps"] == 96
    assert dsr.load("later").config.env == dsr.configure(*tiny("ee_pretrain", env=ROOMS)).env


@pytest.mark.parametrize("body", ["steps: 5", "defaults:\n  - override /env: maze"])
def test_an_experiment_whose_header_is_not_first(body, cli, tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text(f"---\n# @package _global_\n{body}\n")
    assert "very first line" in cli("--config-dir", ".", "experiment=mine")[0]


@pytest.mark.parametrize(
    ("stage", "option"), [("option_discovery", -1), ("option_discovery", 7), ("goal_transfer", 0)]
)
def test_an_option_that_a_run_lacks(stage, option, trained):
    with pytest.raises(dsr.DsrError, match=f"no option {option}"):
        dsr.load(trained(stage)).policy(option=option)
