"""A value that the user gave is used or refused."""

import shlex
from pathlib import Path

import pytest
import torch
from helpers import CORRIDOR, differing, fit, tiny, weights

import dsr
from dsr.envs import backend_for

HEADER = "# @package _global_\n"


@pytest.fixture
def own(tmp_path):
    """`own(files, words)` is the config of a command whose --config-dir holds these files."""

    def configure(files, *words, encoding="utf-8"):
        for name, text in files.items():
            (tmp_path / "conf" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "conf" / name).write_text(text, encoding=encoding)
        return dsr.configure(*words, config_dir=tmp_path / "conf")

    return configure


@pytest.fixture(scope="module")
def metric(tmp_path_factory):
    out = tmp_path_factory.mktemp("metric")
    fit(tiny("ee_pretrain", "steps=64 env.kwargs.length=5 env.kwargs.prize=2 env.max_steps=9", CORRIDOR), out)
    return out


def test_one_env_argument_keeps_the_inherited_ones_and_another_env_takes_none(metric):
    later = ["stage=pellet_q", f"pretrained={metric}"]
    env = dsr.configure(*later, "env.kwargs.prize=3").env
    assert (env.id, env.kwargs, env.max_steps) == ("toys:Corridor-v0", {"length": 5, "prize": 3}, 9)
    assert dsr.configure(*later, "~env.kwargs.prize").env.kwargs == {"length": 5}
    assert dsr.configure(*later, "env.id=CartPole-v1").env.kwargs == {}


def test_an_experiments_env_beats_the_pretrained_runs(own, metric):
    files = {"experiment/longer.yaml": HEADER + "env: {max_steps: 50}"}
    files["experiment/other.yaml"] = HEADER + "defaults:\n  - override /env: maze"
    env = own(files, "stage=pellet_q", f"pretrained={metric}", "experiment=longer").env
    assert (env.max_steps, env.kwargs["length"]) == (50, 5)
    assert own(files, "stage=pellet_q", f"pretrained={metric}", "experiment=other").env.name == "maze"


@pytest.mark.parametrize(
    "env",
    [
        "env=gym env.id=toys:Scripted-v0 env.kwargs.rewards=[0,1.5] env.kwargs.token='a,b'"
        " env.max_steps=7 env.success=reward",
        "env=multiroom env.rooms=2 env.room_size=5 env.grid_size=12 env.view_size=3",
    ],
)
def test_the_printed_commands_keep_the_env(env, cli):
    output = cli(*tiny("option_discovery", "steps=32 out=first", env))[1]
    (line,) = (line for line in output.splitlines() if line.startswith("Next:"))
    wanted = dsr.configure("stage=goal_transfer", *env.split()).env
    assert dsr.configure(*shlex.split(line)[2:]).env == wanted

    message = cli("stage=pellet_q", *env.split())[0]
    wanted = dsr.configure("stage=pellet_q", *env.split()).env
    assert dsr.configure(*shlex.split(message.splitlines()[-1])[1:]).env == wanted


def test_a_users_file_replaces_ours_of_the_same_name_and_beats_the_recipe(own):
    files = {
        "bonus/count.yaml": "name: count\n_target_: dsr.subgoals.Novelty\nscale: 7\nnovelty: first_visit"
    }
    assert own(files, "stage=goal_transfer", "bonus=count", "recipe=paper").bonus.scale == 7
    with pytest.raises(dsr.DsrError, match="experiment/NAME"):
        own({"config.yaml": "seed: 3"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("stage: goal_transfer\nrecipe: paper", "stage=goal_transfer recipe=paper"),
        ("stage: goal_transfer\nbonus: count\nloss: {name: a2c}", "stage=goal_transfer bonus=count loss=a2c"),
        ("env.name: maze\nenv.grid_size: 7\nsteps: 1e5", "env=maze env.grid_size=7 steps=100000"),
        ("when:\n  kind=grid: {seed: 4}\n  env=maze: {seed: 5}", "seed=4"),
    ],
)
@pytest.mark.parametrize(("name", "encoding"), [("mine.yaml", "utf-8"), ("mine.yml", "utf-8-sig")])
def test_yaml_as_people_write_it_means_what_the_command_line_does(text, words, name, encoding, own):
    config = own({f"experiment/{name}": HEADER + text}, "experiment=mine", encoding=encoding)
    assert config == dsr.configure(*words.split())


def test_the_command_line_chooses_a_bonus_and_an_agent_for_a_stage_that_yaml_has_chosen(own):
    words = ["bonus=count", "agent=explorer_grid"]
    config = own({"experiment/mine.yaml": HEADER + "stage: goal_transfer"}, "experiment=mine", *words)
    assert config == dsr.configure("stage=goal_transfer", *words)


def test_yaml_in_another_encoding_is_named_as_the_cause(own):
    with pytest.raises(dsr.DsrError, match=r"mine\.yaml is not UTF-8"):
        own({"experiment/mine.yaml": HEADER}, "experiment=mine", encoding="utf-16")


def test_the_command_line_beats_a_choice_in_yaml(own):
    config = own({"experiment/mine.yaml": HEADER + "recipe: paper"}, "experiment=mine", "recipe=fast")
    assert config == dsr.configure()


def test_a_name_chooses_the_thing_itself():
    named = dsr.configure("stage=goal_transfer", "loss.name=a2c", "bonus.name=rnd")
    assert named == dsr.configure("stage=goal_transfer", "loss=a2c", "bonus=rnd")


def test_sources_name_the_file_of_each_value(cli):
    lines = cli("stage=goal_transfer", "recipe=paper", "seed=3", "--cfg", "--sources")[1].splitlines()
    sources = {line.split(":")[0]: line.split("# ")[1] for line in lines}
    assert sources["seed"] == "the command line" and sources["model.dueling"] == "conf/config.yaml"
    assert sources["env.view_size"] == sources["bonus.scale"] == "conf/recipe/paper/goal_transfer.yaml"
    assert sources["loss._target_"] == "conf/loss/a2c.yaml"


def test_a_size_that_a_run_has_no_use_for_is_named(cli):
    output = cli("stage=goal_transfer", "bonus=count", "model.latent=3", "partitions.gap=9", "--cfg")[1]
    assert "no use for model.latent" in output and "no use for partitions.gap" in output
    assert "no use" not in cli("stage=goal_transfer", "bonus=pellets", "partitions.gap=9", "--cfg")[1]


@pytest.mark.parametrize("env", ["MiniGrid-Empty-5x5-v0", "toys:Wrapped-v0 env.kwargs.wrapper=ImgObsWrapper"])
def test_max_steps_can_lengthen_a_minigrid_episode(env):
    stock = backend_for(dsr.configure("env=gym", *f"env.id={env} env.max_steps=130".split()).env).stock()
    stock.reset(seed=0)
    assert [stock.step(0)[3] for _ in range(130)] == [False] * 129 + [True]


def test_more_episodes_score_a_finished_run_again(cli):
    assert (
        cli(*tiny("goal_transfer", "bonus=none steps=32 out=run", "env=gym env.id=toys:Lottery-v0"))[0] == 0
    )
    before = weights(Path("run"))
    assert cli("resume=run", "eval_episodes=3")[0] == 0
    assert dsr.load("run").summary["metrics"]["success_rate"] == pytest.approx(2 / 3)
    assert not differing(weights(Path("run")), before)


def test_the_metrics_loss_in_tandem_is_chosen_in_config(trained):
    more = f"pretrained={trained('ee_pretrain')} steps=64 metric.loss._target_=toy_parts.NearIsNear"
    stage = fit(tiny("pellet_q", more))
    assert "loss_near" in stage.latest and "loss_effort" not in stage.latest
    assert not torch.equal(stage.learner.network.of_mean.weight, stage.source.network().of_mean.weight)


@pytest.mark.parametrize(
    ("stage", "more", "by_hand"),
    [
        ("option_discovery", "", ""),
        ("pellet_q", "bonus=none", "q.batch=16 q.every=32"),
        ("ee_pretrain", "", "metric.batch=16 metric.every=32"),
        ("subgoal_discovery", "", "features.batch=16 features.every=64"),
    ],
)
def test_a_batch_scale_trains_as_if_each_size_had_been_multiplied(stage, more, by_hand):
    plain, scaled, multiplied = (
        fit(tiny(stage, f"{more} {words}")).network.state_dict()
        for words in ("", "batch_scale=2", f"num_envs=8 {by_hand}")
    )
    assert not differing(scaled, multiplied)
    assert differing(scaled, plain)


@pytest.mark.parametrize("group", ["env", "loss", "bonus"])
def test_a_heading_with_no_keys_under_it_changes_nothing(own, group):
    words = "stage=goal_transfer", "bonus=rnd"
    files = {"experiment/mine.yaml": f"{HEADER}{group}:\n  # name: other\n"}
    assert own(files, *words, "experiment=mine").model_dump() == dsr.configure(*words).model_dump()
