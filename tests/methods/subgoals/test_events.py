"""Events: what is found, what is not, and what users can do with them."""

import shutil

import numpy as np
import pytest
import torch
from helpers import differing, fit, interrupt_at, tiny, train, weights
from workshop import BUILD, CHOP

import dsr
from dsr.analysis.truth import agreement
from dsr.methods.subgoals.figures.events import success_with_and_without
from dsr.methods.subgoals.migration import EVENTS

WORKSHOP = "env=gym env.id=workshop:Workshop-v0"
TRUTH = "env=gym env.id=benchmarks.truth_envs:"
PLAYS = "steps=12000 num_envs=16 replay.size=14000 features.every=1000 log_every=4000"
SEEDS = range(2**31, 2**31 + 40)
WOOD, CHAIR = "chop: wood rises", "build: chairs rises"
together = pytest.mark.xdist_group("workshop")


def discovered(folder, env, more=""):
    fit(tiny("subgoal_discovery", f"{PLAYS} {more}", env), folder)
    return dsr.load(folder)


def events_of(run):
    return {each.name: each for each in run.subgoals() if each.kind == "event"}


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    return discovered(tmp_path_factory.mktemp("workshop"), f"{WORKSHOP} env.kwargs.ends_blank=true")


@together
def test_deeds_are_events_and_clocks_birds_first_steps_and_blank_endings_are_not(workshop):
    events = events_of(workshop)
    assert events.keys() == {WOOD, CHAIR}
    assert (events[WOOD].action, events[WOOD].needs, events[CHAIR].needs) == (2, [], [events[WOOD].id])
    assert all(0.9 < each.score < 1 for each in events.values())
    scores = agreement(workshop, "made", SEEDS)
    assert scores.precision() == scores.recall() == 1


@together
def test_the_command_says_which_subgoal_is_which(workshop, cli):
    status, output = cli(workshop.folder, "--truth", "made", "--episodes", 40, program="evaluate")
    assert status == 0 and "precision 1, recall 1" in output
    assert next(line for line in output.splitlines() if CHAIR in line).endswith("1.00  chair")
    assert "Did you mean 'made'" in cli(workshop.folder, "--truth", "mad", program="evaluate")[0]


def test_a_run_with_other_subgoals_says_that_it_has_no_events(trained):
    with pytest.raises(dsr.DsrError, match="no events"):
        agreement(dsr.load(trained("option_discovery")), "made", SEEDS)


@pytest.mark.slow
def test_a_number_in_a_picture_is_one_event_whatever_its_value(tmp_path):
    run = discovered(tmp_path, f"{WORKSHOP} env.kwargs.pixels=true")
    scores = agreement(run, "made", SEEDS)
    assert sorted(name.partition(":")[0] for name in events_of(run)) == ["build", "chop"]
    assert scores.precision() == 1 and scores.recall() > 0.95


@pytest.mark.slow
@pytest.mark.draws
def test_on_a_board_a_push_is_one_event_and_a_push_onto_a_target_another(tmp_path):
    run = discovered(tmp_path, f"{TRUTH}Sokoban-v0")
    scores = agreement(run, "truth", range(2**31, 2**31 + 100))
    assert {"box to player", "target to box on target"} <= events_of(run).keys()
    assert scores.precision() > 0.95 and scores.recall(["push onto a target"]) > 0.85
    assert not run.summary["metrics"]["places"], "each episode has another layout"
    assert (tmp_path / "figures/needs.png").is_file() and "box to player" in (
        tmp_path / "report.html"
    ).read_text()


@pytest.mark.parametrize(
    "env", [f"{TRUTH}Noise-v0", "env=gym env.id=CartPole-v1", "env=gym env.id=Pendulum-v1"]
)
def test_no_event_where_the_agent_does_no_deed(env, tmp_path):
    assert not events_of(discovered(tmp_path, env, "steps=6000"))


def test_in_a_tiny_room_neither_walking_nor_closing_nor_dropping_is_an_event(tmp_path):
    run = discovered(tmp_path, "env=gym env.id=MiniGrid-DoorKey-5x5-v0")
    assert events_of(run).keys() == {"pickup: a key in hand", "toggle: the door ahead, locked to open"}


def test_a_key_that_a_jittering_point_walks_onto_from_any_side(tmp_path):
    run = discovered(tmp_path, f"{TRUTH}LabelledKeyDoor-v0", "steps=24000 replay.size=28000")
    assert [(name, each.action) for name, each in events_of(run).items()] == [
        ("observation[2], 0 to 1", None)
    ]
    assert not run.bonus.model.events.watch.is_quiet.any()


def test_an_action_that_a_mask_allows_only_where_it_works(tmp_path):
    run = discovered(tmp_path, f"{TRUTH}LabelledTaxi-v0")
    scores = agreement(run, "truth", SEEDS[:10])
    assert sorted(each.action for each in events_of(run).values()) == [4, 5]
    assert scores.precision() == scores.recall() == 1


@pytest.mark.slow
def test_crafter_as_symbols(tmp_path):
    run = discovered(tmp_path, "env=crafter env.observation=symbols", "steps=6000 num_envs=4")
    assert {"do: sapling rises", "place_plant: plant appears"} <= events_of(run).keys()
    assert run.snapshot.spec.layout_varies


def test_crafter_s_two_views_are_of_one_game():
    frames, symbols = (
        dsr.envs.backend_for(
            dsr.configure("stage=goal_transfer", "env=crafter", f"env.observation={view}").env
        ).stock()
        for view in ("pixels", "symbols")
    )
    assert frames.reset(seed=3)[0].shape == (64, 64, 3) and symbols.reset(seed=3)[0]["health"] == 9
    for action in (1, 3, 5, 2, 2):
        info, seen = frames.step(action)[4], symbols.step(action)[0]
    x, y = info["player_pos"]
    ground = info["semantic"][x - 4 : x + 5, y - 3 : y + 4].T
    assert (seen["view"] == ground)[ground < 13].all() and symbols.unwrapped.tile_names[
        seen["view"][3, 4]
    ] == "player"


# Random play hardly ever carries six wood to the bench.
COSTLY = f"{WORKSHOP} env.kwargs.price=6"
LEARNER = "bonus=subgoals steps=24000 num_envs=16 rollout.minibatches=1 optimizer.lr=0.01 model.hidden=[32]"
apart = pytest.mark.xdist_group("costly")


@pytest.fixture(scope="module")
def costly(tmp_path_factory):
    run = discovered(tmp_path_factory.mktemp("costly"), COSTLY, "steps=1200")
    assert events_of(run).keys() == {WOOD}
    return run


@apart
@pytest.mark.slow
@pytest.mark.parametrize("keeps_learning", [True, False])
def test_a_learner_finds_what_random_play_never_meets(keeps_learning, costly, tmp_path):
    words = f"{LEARNER} pretrained={costly.folder} bonus.keep_learning={keeps_learning}"
    fit(tiny("goal_transfer", words, COSTLY), tmp_path)
    events = events_of(dsr.load(tmp_path))
    wood = events.pop(WOOD)
    assert wood.id == events_of(costly)[WOOD].id
    assert [(each.action, each.needs) for each in events.values()] == [(BUILD, [wood.id])] * keeps_learning
    assert not {each.id for each in events.values()} & {each.id for each in costly.subgoals()}


@pytest.fixture(scope="module")
def glimpse(tmp_path_factory):
    """A discovery that has had its events taken away, so that a learner must find them all."""
    folder = tmp_path_factory.mktemp("glimpse")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dsr.methods.subgoals.events.stored_play.extend", lambda *_, **__: None)
        patch.setattr("dsr.methods.subgoals.events.rules.rule_search.RuleSearch.find", lambda *_: False)
        assert not events_of(discovered(folder, WORKSHOP, "steps=2000"))
    return folder


def test_q_learning_finds_events_too(glimpse, tmp_path):
    words = f"bonus=subgoals pretrained={glimpse} steps=8400 num_envs=16 q.every=1000 epsilon.final=0.8"
    fit(tiny("pellet_q", words, env=""), tmp_path)
    assert WOOD in events_of(dsr.load(tmp_path))


@pytest.mark.slow
def test_ranks_agree_on_the_ids(glimpse, tmp_path):
    words = f"bonus=subgoals pretrained={glimpse} steps=17000 num_envs=32 out={tmp_path / 'run'}"
    ranks = "trainer.devices=2 trainer.strategy=ddp _target_=toy_parts.AgreeingRanks"
    train(*tiny("goal_transfer", f"{words} {ranks}", WORKSHOP))
    assert {each.action for each in events_of(dsr.load(tmp_path / "run", trust=True)).values()} == {
        CHOP,
        BUILD,
    }


def test_a_search_that_spans_a_resume_gives_the_same_events(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("dsr.methods.subgoals.events.scout.STEPS_BETWEEN_SEARCHES", 600)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dsr.methods.subgoals.events.stored_play.extend", lambda *_, **__: None)
        patch.setattr("dsr.methods.subgoals.events.rules.rule_search.RuleSearch.find", lambda *_: False)
        fit(tiny("subgoal_discovery"), tmp_path / "found")
    words = tiny(
        "goal_transfer", f"bonus=subgoals pretrained={tmp_path / 'found'} steps=3840 planner.patience=0"
    )
    fit(words, tmp_path / "whole")
    fit(words, tmp_path / "parts", [interrupt_at(416)])
    fit(words, tmp_path / "parts", resume=True)
    assert not differing(weights(tmp_path / "whole"), weights(tmp_path / "parts"))
    assert list(events_of(dsr.load(tmp_path / "parts"))) == ["toggle: the door ahead, closed to open"]


@apart
def test_an_extended_discovery_keeps_its_ids(costly, tmp_path, cli):
    folder = shutil.copytree(costly.folder, tmp_path / "run")
    assert cli(f"resume={folder}", "steps=4000")[0] == 0
    assert events_of(dsr.load(folder))[WOOD].id == events_of(costly)[WOOD].id


@together
@pytest.mark.parametrize("has_replay", [True, False])
def test_a_run_with_no_events_in_its_weights_finds_them_in_its_stored_play(
    has_replay, workshop, tmp_path, monkeypatch
):
    monkeypatch.setattr("dsr.methods.subgoals.migration.Q_LEARNING_COLUMNS", None)
    folder = shutil.copytree(workshop.folder, tmp_path / "run")
    checkpoint = torch.load(folder / "checkpoints/last.ckpt", weights_only=True)
    checkpoint["state_dict"][EVENTS] = torch.zeros(0, dtype=torch.uint8)
    torch.save(checkpoint, folder / "checkpoints/last.ckpt")
    if not has_replay:
        shutil.rmtree(next((folder / "checkpoints").glob("replay-*")))
    events = events_of(dsr.load(folder))
    assert WOOD in events and (events[WOOD].score == events_of(workshop)[WOOD].score) == has_replay


@pytest.mark.draws
def test_the_figure_of_success_tells_a_help_from_a_trap():
    outcomes = {"key": np.array([[10, 0], [5, 15]]), "deadlock": np.array([[5, 15], [10, 0]])}
    (axes,) = success_with_and_without(outcomes).axes
    assert [text.get_text() for text in axes.texts] == ["0% of 10", "75% of 20", "75% of 20", "0% of 10"]
