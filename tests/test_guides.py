"""The guides' commands and code run as they are written, with smaller budgets."""

import re
import runpy
import shlex
import shutil
import sys
from importlib import import_module
from operator import attrgetter

import pytest
import torch
from helpers import ROOT, TINY, batches_of, finish, start, tiny

import dsr
from dsr.config.compose import Composition
from dsr.config.overrides import expanded
from dsr.config.trees import flatten

PROGRAMS = {"dsr-train": "train", "dsr-eval": "evaluate", "dsr-report": "report", "dsr-solve": "solve"}


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.syspath_prepend(tmp_path)


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text())


@pytest.mark.parametrize(
    "page",
    [
        "tutorial.md",
        "own-env.md",
        "extending.md",
        "python.md",
        "clusters.md",
        "config.md",
        "subgoals.md",
        "skills.md",
        "figures.md",
    ],
)
@pytest.mark.slow
def test_a_guide(page, clone, cli, monkeypatch, capsys):
    commands = [shlex.split(line) for block in blocks(page, "sh") for line in block.splitlines()]
    assert commands
    for program, *words in commands:
        budget = ["steps=2200" if "resume" in words[0] else "steps=1100", "eval_episodes=2"]
        budget += ["replay.warmup=500"] if {"stage=ee_pretrain", "stage=subgoal_discovery"} & {*words} else []
        budget += ["discovery.steps=1100", "replay.warmup=500"] if program == "dsr-solve" else []
        if "trainer.strategy=ddp" in words:
            assert dsr.configure(*words).trainer.devices == 2  # test_ranks.py runs the like.
        elif program == "python":
            monkeypatch.setattr(
                sys, "argv", [*words, *(["--steps=512"] if "my_trainer" not in words[0] else budget)]
            )
            runpy.run_path(words[0], run_name="__main__")
            assert "success_rate" in capsys.readouterr().out
        else:
            assert (
                cli(
                    *words,
                    *(budget if program in ("dsr-train", "dsr-solve") else []),
                    program=PROGRAMS[program],
                )[0]
                == 0
            )
    train = dsr.train
    monkeypatch.setattr(
        dsr, "train", lambda *words: train(*words, "steps=4100", "eval_episodes=2"), raising=False
    )
    exec("\n".join(blocks(page, "python")), {})


def test_the_shipped_crafter_run_plans_as_the_rules_page_shows(clone, capsys):
    exec(blocks("rules.md", "python")[0], {})
    plan = capsys.readouterr().out.splitlines()[-1]
    assert plan.count("do: wood rises") == 4
    assert plan.index("table") < plan.index("wood_pickaxe") < plan.index("stone rises")


def test_the_readmes_three_uses_work(cli):
    (block,) = blocks("../README.md", "sh")
    stage, on_gpus, swapped = (shlex.split(line)[2:] for line in block.splitlines())
    assert dsr.configure(*on_gpus).trainer.devices == 2  # test_ranks.py runs the like on two CPUs.
    small = ["steps=200", "eval_episodes=1", "num_envs=4", "env.max_steps=30"]
    assert cli(*stage, *small, "replay.warmup=100", "partitions.gap=10", "out=effort")[0] == 0
    assert cli(*swapped, *small, "out=options")[0] == 0
    assert dsr.load("options").config.loss.name == "diayn"


def test_the_python_page_has_every_public_name():
    page = (ROOT / "docs/python.md").read_text()
    assert all(f"dsr.{name}" in page for name in dsr.__all__)


def test_the_code_that_the_method_pages_name_exists():
    for method in ("pellets", "decision_states"):
        table = (ROOT / f"docs/{method.replace('_', '-')}.md").read_text().split("## Equations")[1]
        names = re.findall(r"`(\w+)\.([\w.]+)`", table.split("\n## ")[0])
        assert len(names) > 5
        for module, name in names:
            if module != "dsr" and name != "py":
                assert attrgetter(name)(import_module(f"dsr.methods.{method}.{module}"))


def test_a_users_loss_is_the_one_that_trains(clone, cli):
    assert cli(*tiny("goal_transfer", "bonus=none loss._target_=examples.my_loss.Reinforce out=run"))[0] == 0
    columns = (dsr.load("run").folder / "metrics.csv").read_text().splitlines()[0]
    assert "loss_policy" in columns and "loss_objective" not in columns


def test_a_users_bonus_remembers_its_episodes_and_is_logged_from_the_start(clone, cli):
    words = "bonus=count bonus._target_=examples.my_loss.Restless bonus.scale=1"
    batch = torch.cat(batches_of(tiny("goal_transfer", words))[1], 1)[0]
    first = batch[: batch["next", "done"].flatten().nonzero()[0] + 1]
    farthest = (first["next", "position"] - first["position"][0]).float().norm(dim=-1).max()
    assert first["next", "bonus"].sum() == pytest.approx(farthest)
    assert cli(*tiny("goal_transfer", f"{words} steps=64 out=run"))[0] == 0
    assert "step_bonus" in (dsr.load("run").folder / "metrics.csv").read_text()


def test_a_loss_that_reads_a_missing_key_fails_with_the_list_of_keys(cli):
    message, _ = cli(*tiny("goal_transfer", "bonus=none +loss.keys.advantage=returns"))
    assert "PPOLoss reads returns" in message and "value_target" in message and "next.reward" in message
    assert cli(*tiny("goal_transfer", "bonus=none +loss.keys.advantage=[next,reward]"))[0] == 0


def test_help_lists_the_stages_and_imports_nothing_heavy():
    output = finish(start("-X", "importtime", ROOT / "train.py", "--help"))
    assert all(
        f"stage={stage} " in output
        for stage in ("option_discovery", "goal_transfer", "ee_pretrain", "pellet_q")
    )
    assert not re.search(r"\| +(torch|numpy|hydra)$", output, re.MULTILINE)


def test_generated_pages_are_current(monkeypatch):
    assert (
        runpy.run_path(str(ROOT / "docs/make_config_page.py"))["config_page"]()
        == (ROOT / "docs/config.md").read_text()
    )
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    tables = runpy.run_path(str(ROOT / "benchmarks/tables.py"))
    assert tables["PAGES"] and all(tables["page"](path) == path.read_text() for path in tables["PAGES"])


def test_every_link_of_the_docs_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles], (
                    page,
                    anchor,
                )


@pytest.mark.parametrize(
    "stage", ["option_discovery", "goal_transfer", "infobot_pretrain", "ee_pretrain", "pellet_q"]
)
def test_the_recipes_page_names_every_setting_that_differs(stage):
    fast, paper = (
        flatten(dsr.configure(f"stage={stage}", f"recipe={name}").plain()) for name in ("fast", "paper")
    )
    differing = {key for key in fast.keys() & paper.keys() if fast[key] != paper[key]} - {
        "recipe",
        "loss._target_",
        "loss.name",
    }
    assert not {key for key in differing if f"`{key}`" not in (ROOT / "docs/recipes.md").read_text()}


@pytest.mark.slow
@pytest.mark.parametrize("preset", sorted(path.stem for path in (ROOT / "conf/experiment").glob("*.yaml")))
def test_the_first_job_of_every_preset_is_valid_and_the_docs_name_it(preset):
    if preset == "subgoals_key_room":
        pytest.importorskip("minihack")
    if preset.startswith("robots_"):
        pytest.importorskip("gymnasium_robotics")
    sweep = Composition([f"experiment={preset}"], None).merged()["hydra"]["sweeper"]["params"]
    first = expanded([f"{key}={values}" for key, values in sweep.items()])[0]
    assert dsr.configure(f"experiment={preset}", *first).steps > 0
    assert preset in presets_in_the_results()


def presets_in_the_results():
    """Those that the text gives as a command or as code. The hidden markers of tables do not count."""
    text = "".join(page.read_text() for page in ROOT.glob("docs/results/*.md"))
    return set(re.findall(r"(?:experiment=|`)(\w+)(?=[` \n])", text))


def test_every_experiment_that_the_docs_name_exists():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for preset in re.findall(r"experiment=([a-z0-9_]+)", page.read_text()):
            assert [*ROOT.glob(f"conf/experiment/{preset}.yaml"), *ROOT.glob(f"examples/**/{preset}.yaml")]


@pytest.mark.parametrize("stage", TINY)
@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_every_stage_composes_with_every_env(stage, recipe):
    for env in ("multiroom", "four_rooms", "loop_maze", "mountain_car", "atari", "gym env.id=CartPole-v1"):
        assert dsr.configure(*f"stage={stage} recipe={recipe} env={env}".split()).env.name == env.split()[0]


@pytest.mark.parametrize("bonus", sorted(path.stem for path in (ROOT / "conf/bonus").glob("*.yaml")))
def test_every_bonus_composes_with_the_papers_recipe(bonus):
    assert dsr.configure("stage=goal_transfer", "recipe=paper", f"bonus={bonus}").bonus.name == bonus
