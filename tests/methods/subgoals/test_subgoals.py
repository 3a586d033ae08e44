"""Subgoal discovery, its bonus, and subgoals as data."""

import json
from itertools import pairwise

import numpy as np
import pytest
import torch
from gymnasium import spaces
from helpers import AfterBatch, differing, fields_for, fit, tiny, words_for
from PIL import Image, ImageSequence

import dsr
from dsr.analysis.gif import record_gif
from dsr.api import auto
from dsr.api.auto import pretraining_config
from dsr.envs.grid.tiles import WALL
from dsr.envs.observations import read, rebuilt
from dsr.methods.decision_states.scores import doorways_and_junctions
from dsr.methods.subgoals.subgoal_discovery import SubgoalDiscovery

VAULT = "env=gym env.id=toys:Vault-v0"
LEARNS = "model.hidden=[] num_envs=16 steps=8000 replay.size=9000"
LEARNS += " features.batch=128 features.every=20 optimizer.lr=0.02 eval_episodes=10 log_every=4000"
LEFT, RIGHT, FLIP = range(3)
together = pytest.mark.xdist_group("vault")


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vault")
    fit(tiny("subgoal_discovery", LEARNS, f"{VAULT} env.max_steps=50"), folder)
    return dsr.load(folder)


def played(env, actions):
    observations, infos = [env.reset(seed=0)[0]], []
    for action in actions:
        observation, *_, info = env.step(action)
        observations.append(observation)
        infos.append(info)
    return observations, infos


@together
def test_it_finds_the_lever_and_the_key_through_noise(vault):
    actions = [FLIP, LEFT, FLIP, FLIP, FLIP, *[RIGHT] * 5, LEFT, RIGHT, FLIP]
    observations, infos = played(dsr.SubgoalBonus(vault.make_env(), vault), actions)
    assert np.flatnonzero(vault.salience(observations, actions)).tolist() == [2, 4, 9]
    lever, key = sorted(vault.subgoals(), key=lambda each: each.id)
    assert (lever.name, lever.action) == ("action 2: observation[1], 0 to 1", FLIP)
    assert (key.name, key.action) == ("observation[2], 0 to 1", None)
    ids = [-1, -1, lever.id, -1, lever.id, -1, -1, -1, -1, key.id, -1, -1, -1]
    assert vault.events(observations, actions).tolist() == [info["subgoal_id"] for info in infos] == ids
    assert sorted(round(6 * each.observation[0]) for each in vault.subgoals()) == [1, 6]
    assert vault.summary["metrics"]["event_kinds"] == 2 and not vault.summary["caveats"]


@together
def test_neither_noise_nor_a_flapping_lever_can_be_farmed(vault):
    _, infos = played(dsr.SubgoalBonus(vault.make_env(), vault), [FLIP, LEFT, *[FLIP] * 20])
    assert [info["subgoal"] for info in infos[:4]] == [-1, -1, 0, -1]
    assert infos[2]["bonus"] > 10 * infos[1]["bonus"] > 0
    assert not any(info["bonus"] for info in infos[3:])


@together
@pytest.mark.parametrize("ignored", [0, "action 2: observation[1], 0 to 1"])
def test_an_ignored_subgoal_is_neither_paid_nor_shown(ignored, vault):
    actions = [LEFT, FLIP, *[RIGHT] * 5]
    usual, without = (
        played(dsr.SubgoalBonus(vault.make_env(), vault, ignore=ignore), actions)[1]
        for ignore in ([], [ignored])
    )
    assert usual[1]["bonus"] > 5 * without[1]["bonus"]
    assert [info["subgoal_id"] for info in without] == [-1] * 6 + [1]
    with pytest.raises(dsr.DsrError, match=r"no subgoal 7.*\n  0: action 2"):
        dsr.SubgoalBonus(vault.make_env(), vault, ignore=[7])


@together
def test_a_learner_lists_no_subgoal_that_it_ignores(vault, tmp_path):
    fit(tiny("goal_transfer", f"bonus=subgoals pretrained={vault.folder} bonus.ignore=[0]", VAULT), tmp_path)
    assert [each.id for each in dsr.load(tmp_path).subgoals()] == [1]


@together
def test_the_bonus_teaches_the_way_to_the_key_with_no_reward(vault):
    def share_with_the_key(more):
        batches = []
        words = (
            f"bonus=subgoals pretrained={vault.folder} steps=8000 num_envs=16 rollout.minibatches=1 {more}"
            " planner.patience=0"
        )
        words = tiny("goal_transfer", f"{words} optimizer.lr=0.01 model.hidden=[32]", VAULT)
        fit(words, callbacks=[AfterBatch(lambda _, batch: batches.append(batch["next"]))])
        reached = torch.cat(batches[-8:], 1)
        return reached["vector"][reached["done"][..., 0]][:, 2].mean()

    assert share_with_the_key("") > 0.8 > 0.6 > share_with_the_key("bonus.scale=0")


@together
@pytest.mark.draws
def test_an_env_that_cannot_draw_shows_its_entries(vault):
    texts = [text.get_text() for axes in vault.findings.figures()["events"]().axes for text in axes.texts]
    assert any(text.startswith("observation[1] = 1") for text in texts)


def test_it_says_when_it_finds_nothing(cli):
    status, output = cli(
        *tiny("subgoal_discovery", "out=run", "env=gym env.id=toys:Constant-v0 env.max_steps=20")
    )
    assert status == 0 and "found no event and no place" in output and dsr.load("run").subgoals() == []


@pytest.mark.draws
def test_the_pictures_of_a_door(tmp_path):
    fit(
        tiny(
            "subgoal_discovery",
            "model.hidden=[] eval_episodes=8 steps=3000 replay.size=4000 env.max_steps=60",
        ),
        tmp_path,
    )
    run = dsr.load(tmp_path)
    assert {"events.png", "events_of_one_episode.png"} <= {
        path.name for path in (tmp_path / "figures").iterdir()
    }
    where, before, after = run.findings.figures()["events"]().axes[:: len(run.findings.found)]
    assert "toggle" in where.get_title()
    assert (before.images[0].get_array() != after.images[0].get_array()).any()
    record_gif(run, 2**31 + run.findings.found[0].moments[0][0], tmp_path / "play.gif")
    with Image.open(tmp_path / "play.gif") as gif:
        assert (255, 0, 200) in {
            frame.convert("RGB").getpixel((1, 1)) for frame in ImageSequence.Iterator(gif)
        }


def test_features_go_on_learning_but_an_episode_keeps_its_version(trained):
    versions = []

    def watch(stage, batch):
        bonus = stage.bonus
        versions.append((int(bonus.newest), bonus.per_env["version"].clone(), batch["is_init"].any(1)[:, 0]))

    stage = fit(
        words_for("goal_transfer", trained, "bonus=subgoals rollout.epochs=1 steps=800 planner.patience=0"),
        None,
        [AfterBatch(watch)],
    )
    for (_, earlier, _), (_, later, began) in pairwise(versions):
        assert (began | (earlier == later)).all()
    assert versions[-1][0] == 1 and versions[-1][1].all()
    first, second = (version.features.projection.weight for version in stage.bonus.versions)
    assert not torch.equal(first, second)


@pytest.mark.parametrize(
    ("stage", "more", "kind"),
    [
        ("option_discovery", "", "decision_state"),
        ("infobot_pretrain", "", "decision_state"),
        ("goal_transfer", "", "decision_state"),
        ("ee_pretrain", "", "pellet"),
        ("pellet_q", "", "pellet"),
        ("goal_transfer", "bonus=count", None),
    ],
)
def test_every_kind_of_run_gives_its_subgoals(stage, more, kind, trained):
    run = dsr.load(trained(stage, more))
    subgoals, env = run.subgoals(), run.make_env()
    assert {each.kind for each in subgoals} == ({kind} if kind else set())
    assert [each.score for each in subgoals] == sorted((each.score for each in subgoals), reverse=True)
    assert all(env.observation_space.contains(each.observation) for each in subgoals)
    assert json.loads((run.folder / "subgoals.json").read_text()) == [each.plain() for each in subgoals]
    assert ("salience" in run.maps()) == bool(kind)
    observations, _ = played(env, actions := [0, 2, 1, 2])
    salience = run.salience(observations, actions)
    assert salience.shape == (4,) and salience.any() == bool(kind)
    with pytest.raises(dsr.DsrError, match="T \\+ 1 observations"):
        run.salience(observations[1:], actions)


@pytest.mark.parametrize(
    "space",
    [
        spaces.Tuple([spaces.Discrete(3, start=5), spaces.MultiDiscrete([2, 4]), spaces.Box(-1, 1, (2, 2))]),
        spaces.Dict(a=spaces.Box(0, 255, (8, 9, 3), np.uint8), b=spaces.Box(0, 255, (8, 9), np.uint8)),
        spaces.Box(0, 255, (2, 20, 30, 3), np.uint8),
        spaces.Box(0, 255, (3, 8, 9), np.uint8),
    ],
)
def test_an_example_comes_back_as_the_env_gave_it(space):
    space.seed(0)
    fields, observation = fields_for(space), space.sample()
    np.testing.assert_equal(rebuilt(fields, read(fields, observation), space.sample()), observation)


@together
@pytest.mark.slow
def test_q_learning_finds_the_way_to_the_key_from_the_bonus_alone(vault):
    def share_with_the_key(more):
        batches = []
        words = f"bonus=subgoals pretrained={vault.folder} steps=8000 num_envs=16 replay.size=9000"
        words += " q.batch=64 q.every=16 q.target_every=200 optimizer.lr=0.005 model.hidden=[32]"
        words = tiny(
            "pellet_q", f"{words} q.gamma=0.9 epsilon.steps=3000 epsilon.patience=100 seed=1 {more}", VAULT
        )
        fit(words, callbacks=[AfterBatch(lambda _, batch: batches.append(batch["next"]))])
        reached = torch.cat(batches, 1)[:, -100:]
        return reached["vector"][reached["done"][..., 0]][:, 2].mean()

    assert share_with_the_key("") > 0.8 > 0.6 > share_with_the_key("bonus.scale=0")


@pytest.mark.slow
def test_discovery_finds_the_doorways_of_four_rooms(tmp_path):
    fit(["stage=subgoal_discovery", "env=four_rooms", "eval_episodes=1"], tmp_path)
    run = dsr.load(tmp_path)
    places = {tuple(each.position.tolist()) for each in run.subgoals() if each.kind == "place"}
    doorways = {tuple(cell) for cell in np.argwhere(doorways_and_junctions(run.backend.level() != WALL))}
    assert len(doorways) == 4 and len(places & doorways) >= 3 and len(places - doorways) <= 1


@pytest.mark.parametrize(("cap", "words"), [("MOST_EVENTS", "its first"), ("MOST_PLACES", "best places")])
@together
def test_a_run_says_when_a_cap_may_have_dropped_subgoals(cap, words, vault, monkeypatch):
    def caveats():
        return " ".join(SubgoalDiscovery.evaluate(vault, range(2**31, 2**31 + 10)).caveats)

    assert words not in caveats()
    monkeypatch.setattr(f"{SubgoalDiscovery.__module__}.{cap}", 2 if cap == "MOST_EVENTS" else 0)
    assert words in caveats()


@pytest.mark.parametrize(
    ("bonus", "stage", "is_open"),
    [
        ("subgoals", "subgoal_discovery", False),
        ("diayn", "option_discovery", True),
        ("infobot", "infobot_pretrain", False),
        ("pellets", "ee_pretrain", False),
    ],
)
def test_auto_pretrains_on_the_same_env(bonus, stage, is_open):
    config = dsr.configure(*tiny("goal_transfer", f"bonus={bonus} pretrained=auto seed=4 out=here"))
    earlier = auto.pretraining_config(config)
    assert (earlier.stage, earlier.seed, earlier.out) == (stage, 4, "here/pretrained")
    assert (earlier.env.rooms, earlier.env.grid_size, earlier.env.doors_open) == (2, 9, is_open)
    assert (earlier.loss.name == "diayn") == (bonus == "diayn")


@pytest.mark.parametrize(
    ("words", "steps"),
    [
        ("", 10_000),
        ("planner.patience=0", 40_000),
        ("bonus.keep_learning=false", 40_000),
        ("env=crafter env.observation=symbols", 25_000),
        ("env=crafter env.observation=symbols planner.patience=0", 100_000),
    ],
)
def test_auto_discovers_for_less_long_where_the_search_goes_on(words, steps):
    config = dsr.configure(*f"stage=goal_transfer bonus=subgoals pretrained=auto out=run {words}".split())
    assert pretraining_config(config).steps == steps


def test_auto_in_a_sweep_and_its_budget_in_the_report(cli, monkeypatch, tmp_path):
    words = tiny("subgoal_discovery", "steps=1280")  # The planner goes first, so it takes a quarter of these.
    monkeypatch.setattr(auto, "pretraining_words", lambda *_: words)
    sweep = tiny("goal_transfer", "bonus=subgoals,count pretrained=auto steps=64 out=sweep")
    assert cli("-m", *sweep)[0] == 0 and "2 are finished already" in cli("-m", *sweep)[1]
    assert not (tmp_path / "sweep/bonus-count_seed-0/pretrained").exists()
    run = dsr.load("sweep/bonus-subgoals_seed-0")
    assert not differing(run.snapshot.source.weights, dsr.load(run.folder / "pretrained").snapshot.weights)
    assert cli(f"resume={run.folder}", "steps=128")[0] == 0
    assert cli("sweep", program="report")[0] == 0
    assert f">{320 + 128}</td>" in (tmp_path / "sweep/report.html").read_text()


def test_a_clock_makes_no_state_new(tmp_path):
    fit(tiny("subgoal_discovery", "steps=128", "env=gym env.id=toys:TimedCorridor-v0"), tmp_path)
    run = dsr.load(tmp_path)
    _, infos = played(dsr.SubgoalBonus(run.make_env(), run), [0] * 10 + [1])
    assert run.snapshot.spec.clocks == [1] and [info["bonus"] > 0 for info in infos] == [False] * 10 + [True]
