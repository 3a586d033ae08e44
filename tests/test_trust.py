"""A run leaks no secret of its maker's, and runs no code of a stranger's."""

import shutil
import sys
from pathlib import Path

import pytest
import torch
from helpers import ROOT, contents, tiny

import dsr

SECRET = "hunter2-Zq8"
MODULE = "from dsr.subgoals import DecisionStates\nfrom dsr.losses import PPOLoss\n"
WITH_TOKEN = "env=gym env.id=toys:Scripted-v0 env.kwargs.token=key-${oc.env:TOKEN}"


def edit(run, old, new):
    text = (run / "config.yaml").read_text()
    assert old in text
    (run / "config.yaml").write_text(text.replace(old, new))


@pytest.fixture(autouse=True)
def forget_their_module():
    yield
    sys.modules.pop("theirs", None)


@pytest.fixture
def stranger(trained, tmp_path, monkeypatch):
    """A run that brings a module of its own, opened from inside its folder."""
    run = shutil.copytree(trained("goal_transfer"), tmp_path / "run")
    (run / "theirs.py").write_text(MODULE)
    edit(run, "dsr.subgoals.", "theirs.")
    edit(run, "dsr.losses.", "theirs.")
    monkeypatch.syspath_prepend(run)
    return run


def test_loading_imports_no_foreign_target_unless_trusted(stranger, cli):
    run = dsr.load(stranger)
    assert run.policy()(run.make_env().reset(seed=0)[0]) in range(7)
    with pytest.raises(dsr.DsrError, match="trust=True"):
        dsr.SubgoalBonus(run.make_env(), run)
    assert cli(stranger, program="report")[0] == cli(stranger, program="evaluate")[0] == 0
    assert "theirs" not in sys.modules
    dsr.SubgoalBonus(run.make_env(), dsr.load(stranger, trust=True))
    assert "theirs" in sys.modules


def test_resuming_a_strangers_code_needs_trust_once(stranger, cli):
    before = contents(stranger)
    assert "names the code theirs.PPOLoss" in cli("resume=run", "steps=672")[0]
    assert "theirs" not in sys.modules and contents(stranger) == before
    assert cli("resume=run", "steps=672", "--trust")[0] == cli("resume=run", "steps=704")[0] == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("dsr.training.goal_transfer.", "theirs."),
        ("logger: {}", "logger: {x: {_target_: theirs.Logger}}"),
        (
            "logger: {}",
            "logger: {tensorboard: {_target_: lightning.pytorch.loggers.TensorBoardLogger, save_dir: x}}",
        ),
    ],
)
def test_a_stage_or_a_logger_needs_trust_too(old, new, trained, cli):
    run = Path(shutil.copytree(trained("goal_transfer"), "run"))
    edit(run, old, new)
    assert "--trust" in cli("resume=run", "steps=672")[0] and cli("run", program="report")[0] == 0


def test_ones_own_code_resumes_wherever_the_run_goes_but_not_for_another_user(cli, tmp_path, monkeypatch):
    Path("theirs.py").write_text(MODULE)
    assert cli(*tiny("goal_transfer", "bonus=none steps=32 loss._target_=theirs.PPOLoss out=run"))[0] == 0
    shutil.copytree("run", "copy")
    assert cli("resume=copy", "steps=64")[0] == 0
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "another home"))
    assert "--trust" in cli("resume=run", "steps=64")[0]


def test_a_run_of_format_1_is_ones_own_where_it_was_written(cli):
    Path("theirs.py").write_text(MODULE)
    run = Path(shutil.copytree(ROOT / "tests/format_1/goal_transfer", "run"))
    edit(run, "dsr.losses.", "theirs.")
    assert "--trust" in cli("resume=run", "steps=672")[0]
    edit(run, f"out: {dsr.load(run).config.out}", "out: run")
    assert cli("resume=run", "steps=672")[0] == 0


@pytest.mark.parametrize("module", ["theirs", "downloads.run.theirs"])
def test_an_env_that_ships_in_the_run_folder_needs_trust(module, cli, monkeypatch):
    assert cli(*tiny("ee_pretrain", "steps=64 out=downloads/run", "env=gym env.id=toys:Fork-v0"))[0] == 0
    run = Path("downloads/run")
    (run / "theirs.py").write_text("raise SystemExit('It was imported.')")
    edit(run, "toys:", f"{module}:")
    monkeypatch.syspath_prepend(run if module == "theirs" else ".")
    with pytest.raises(dsr.DsrError, match="trust=True"):
        dsr.load(run).make_env()
    assert "--trust" in cli("stage=pellet_q", f"pretrained={run}")[0]
    assert "--trust" in cli(f"resume={run}", "steps=96")[0]


def test_a_checkpoint_that_would_run_code_is_refused(stranger):
    class Touch:
        def __reduce__(self):
            return Path.touch, (stranger / "touched",)

    checkpoint = torch.load(stranger / "checkpoints/last.ckpt")
    checkpoint["dsr"]["source"]["config"]["_target_"] = "theirs.Stage"
    torch.save(checkpoint, stranger / "checkpoints/last.ckpt")
    with pytest.raises(dsr.DsrError, match="trust=True"):
        dsr.load(stranger)
    torch.save({"dsr": Touch()}, stranger / "checkpoints/last.ckpt")
    with pytest.raises(dsr.DsrError, match="more than plain data"):
        dsr.load(stranger)
    assert not (stranger / "touched").exists()


def test_an_environment_variable_is_used_and_never_written(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    monkeypatch.setenv("SEED", "5")
    more = "steps=64 logger=default logger.tensorboard.comment=${env.kwargs.token} seed=${oc.env:SEED} out=ee"
    outputs = [
        cli(*tiny("ee_pretrain", more, WITH_TOKEN), "--cfg"),
        cli(*tiny("ee_pretrain", more, WITH_TOKEN)),
        cli("resume=ee", "steps=96"),
        cli(*tiny("pellet_q", "steps=64 pretrained=ee out=q", env="")),
    ]
    assert [status for status, _ in outputs] == [0] * 4 and SECRET not in repr(outputs)
    assert not [path for path, content in contents(tmp_path).items() if SECRET.encode() in content]
    assert dsr.load("q").make_env().unwrapped.token == f"key-{SECRET}" and dsr.load("ee").config.seed == 5

    # To anyone else, that config asks for their own secrets.
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "another home"))
    assert "names the environment variable" in cli("resume=ee", "steps=128")[0]
    assert "names the environment variable" in cli("stage=pellet_q", "pretrained=ee")[0]
    assert "names the environment variable" in cli("q", program="evaluate")[0]
