"""Bonuses keep their state for each env and each episode."""

import math

import pytest
import torch
from helpers import batches_of, tiny
from torch.testing import assert_close

import dsr
from dsr.methods.decision_states.equations import prior_information
from dsr.training.novelty import episodic_visits

BONUSES = {
    "count": None,
    "count bonus.novelty=count": None,
    "rnd": None,
    "heuristic": None,
    "random_encoder": None,
    "decision_states": "option_discovery",
    "decision_states bonus.estimate=mixture bonus.novelty=rnd": "option_discovery",
    "infobot": "infobot_pretrain",
    "pellets": "ee_pretrain",
    "subgoals": "subgoal_discovery",
    "observation_count": None,
    "etd": None,
    "icm": None,
}


@pytest.fixture(scope="module")
def steps():
    """Four envs by 160 steps, with episodes that end at different times."""
    steps = torch.cat(
        batches_of(tiny("goal_transfer", "bonus=none env.doors_open=true env.max_steps=37"))[1], 1
    )
    assert (steps["is_init"].any(0) != steps["is_init"].all(0)).any()
    return steps


@pytest.fixture
def make(trained):
    def bonus(name):
        source = BONUSES.get(name, "option_discovery")
        words = tiny("goal_transfer", f"bonus={name}" + (f" pretrained={trained(source)}" if source else ""))
        return dsr.build_stage(dsr.configure(*words)).bonus.eval()

    return bonus


@pytest.mark.parametrize("name", BONUSES)
@torch.no_grad()
def test_a_bonus_depends_only_on_its_own_episode(make, steps, name):
    whole = make(name)(steps)
    assert whole.shape == (4, 160) and (whole.min() >= 0 or name == "etd") and whole.std() > 0

    bonus, order = make(name), [2, 0, 3, 1]
    assert_close(torch.cat([bonus(part) for part in steps[order].split(7, 1)], 1), whole[order])

    start = int(steps["is_init"][1].nonzero()[2, 0])
    assert_close(make(name)(steps[1:2, start:]), whole[1:2, start:])


def test_visits_count_the_start_and_end_with_the_episode():
    is_init, left, reached = map(torch.tensor, ([[True, False, False, True]], [[5, 6, 5, 5]], [[6, 5, 5, 6]]))
    assert episodic_visits([{}], is_init, left, reached).tolist() == [[1, 2, 3, 1]]


def test_observation_counts_read_no_position(make, steps):
    paid = make("observation_count")(
        steps.exclude("cell", "position", ("next", "cell"), ("next", "position"))
    )
    for step, bonus in zip(steps[0], paid[0], strict=True):
        before, after = ((side["grid"].tolist(), side["vector"].tolist()) for side in (step, step["next"]))
        if step["is_init"]:
            seen = [before]
        assert (bonus > 0) == (after not in seen)
        seen.append(after)


@torch.no_grad()
def test_equation_8_by_a_plain_loop(make, steps, monkeypatch):
    monkeypatch.setattr("dsr.methods.decision_states.salience.CACHED_ROWS", 100)
    bonus = make("decision_states bonus.novelty=count bonus.normalize=false bonus.scale=0.3")
    encoder, options = bonus.salience.encoder, bonus.salience.policy.possible_conditions(steps)
    for step, paid in zip(steps[0], bonus(steps)[0], strict=True):
        if step["is_init"]:
            cells = [step["cell"]]
            memory = encoder.memory.step(encoder.features(step)[None], torch.zeros(1, 8))
        memory = encoder.memory.step(encoder.features(step["next"])[None], memory)
        cells.append(step["next", "cell"])
        salience = sum(prior_information(*encoder(memory[0], option)) for option in options) / len(options)
        assert_close(paid, 0.3 * salience / math.sqrt(cells.count(cells[-1])))


def test_the_pretrained_encoder_stays_frozen(trained):
    source, run = dsr.load(trained("option_discovery")), dsr.load(trained("goal_transfer"))
    for key, value in source.snapshot.part("network.encoder").items():
        assert torch.equal(run.snapshot.part("bonus.salience.encoder")[key], value)


def test_task_reward_is_logged_apart_from_bonus():
    stage, _ = batches_of(tiny("goal_transfer", "bonus=count bonus.scale=10 reward_scale=30 log_every=640"))
    assert stage.latest["return"] <= 1 < 10 <= stage.latest["episode_bonus"]
    assert 0 <= stage.latest["farthest_room"] <= 1
