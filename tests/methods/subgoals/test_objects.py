"""Objects are found in random play, with their conditions, and what moves by itself is not."""

import gymnasium
import numpy as np
import pytest
from helpers import fit

import dsr
from dsr.envs.spec import EnvSpec, Field
from dsr.methods.subgoals.events.objects.conditions import Contrast, contrast_of, fit_conditions
from dsr.methods.subgoals.events.objects.thing import NO_ANCHOR, Range, Thing

DISCOVERY = "stage=subgoal_discovery env=gym steps=4096 eval_episodes=8 features.every=2048 logger=csv"


@pytest.fixture(scope="module")
def discovered(tmp_path_factory):
    fit(
        f"{DISCOVERY} env.id=pushing:PlainPushing-v0".split(),
        out := tmp_path_factory.mktemp("objects") / "run",
    )
    return dsr.load(out)


def test_the_puck_is_an_event_with_a_rule_in_the_envs_words_and_the_draught_is_none(discovered):
    (event,) = [each for each in discovered.subgoals() if each.kind == "event"]
    assert event.name == "puck moves" and event.effects == ["puck moves"] and event.action is None
    assert [each.split(" ≤ ")[1] for each in event.conditions] == [
        "disc_x \N{MINUS SIGN} puck_x",
        "disc_y \N{MINUS SIGN} puck_y",
    ]
    # The disc touches at 0.2, and a step is at most 0.1 along each axis.
    bounds = [float(each.split(" ≤ ")[2]) for each in event.conditions]
    assert all(0.18 < bound < 0.34 for bound in bounds) and 0.1 < event.chance < 0.5


def test_the_event_is_the_steps_on_which_the_puck_moves(discovered):
    env, rng, told, true = gymnasium.make("pushing:PlainPushing-v0"), np.random.default_rng(0), [], []
    for seed in range(30):
        actions = rng.uniform(-1, 1, (8, 2)).repeat(5, 0)
        observations = [env.reset(seed=seed)[0], *(env.step(action)[0] for action in actions)]
        told += (discovered.events(observations, actions) == 0).tolist()[1:]
        true += np.abs(np.diff(observations, axis=0)[1:, 3:]).max(1).tolist()
    told, true = np.array(told), np.array(true)
    assert told[true > 0.01].all() and not told[true == 0].any() and told.sum() > 20


@pytest.mark.parametrize("scale", [0.01, 300])
def test_the_envs_units_do_not_matter(scale, tmp_path):
    fit(f"{DISCOVERY} env.id=pushing:Pushing-v0 env.kwargs.scale={scale}".split(), tmp_path / "run")
    (thing,) = dsr.load(tmp_path / "run").bonus.model.events.things
    assert (thing.entries, thing.hand) == ([0, 1], [4, 5]) and 0.08 < thing.unit / scale < 0.15
    assert thing.members == [0, 1, 7, 8]


def wandering(rng, episodes=100, length=30):
    """A hand of three entries that leaves its home at random, and the time of each step."""
    return rng.normal(size=(episodes, length, 3)).cumsum(1).reshape(-1, 3), np.tile(
        np.arange(length), episodes
    )


def test_ranges_are_found_on_the_entries_that_matter():
    vectors, times = wandering(np.random.default_rng(0))
    starts = (np.abs(vectors[:, 0] - 2) < 0.7) & (np.abs(vectors[:, 2] + 1) < 1)
    first, last = fit_conditions(contrast_of(vectors, times, starts, ~starts), [], [0, 1, 2])
    assert (first.entry, last.entry) == (0, 2)
    assert [first.low, first.high, last.low, last.high] == pytest.approx([1.3, 2.7, -2, 0], abs=0.15)


@pytest.mark.parametrize("seed", range(10))
def test_what_starts_at_random_or_by_the_clock_gets_no_condition(seed):
    vectors, times = wandering(rng := np.random.default_rng(seed))
    at_random, early = rng.random(len(times)) < 0.004, (times == 1) & (rng.random(len(times)) < 0.7)
    for starts in (at_random, early):
        assert not fit_conditions(contrast_of(vectors, times, starts, ~starts), [], [0, 1, 2])
    # Against steps of any time, the hand's being near its home would pass for the cause.
    assert fit_conditions(Contrast(vectors[early], vectors[~early]), [], [0, 1, 2])


@pytest.mark.parametrize("seed", range(10))
def test_a_few_stray_starts_do_not_let_the_clock_pass_for_a_cause(seed):
    vectors, times = wandering(rng := np.random.default_rng(seed), length=60)
    vectors[:, 0] += times
    usual = np.where(rng.random(100) < 0.7, 40, rng.integers(60, size=100))
    starts = times == usual.repeat(60)
    assert not fit_conditions(contrast_of(vectors, times, starts, ~starts), [], [0, 1, 2])


def test_evidence_is_half_the_g_statistic_less_the_costs():
    contrast = Contrast(np.array([[0.0]] * 8), np.array([[0.0]] * 2 + [[5.0]] * 10))
    information = (8 * np.log(0.8) + 2 * np.log(0.2)) - (8 * np.log(0.4) + 12 * np.log(0.6))
    assert contrast.evidence([Range(0, NO_ANCHOR, -1, 1, 0)], choices=5) == pytest.approx(
        information - 4 - np.log(5) - 3
    )


@pytest.mark.parametrize(
    ("entries", "names", "name"),
    [
        ([0, 1, 2, 3], [], "observation"),
        ([1, 2], [], "observation[1:3]"),
        ([2], [], "observation[2]"),
        ([0, 1], ["red block x", "red block y", "c", "d"], "red block"),
        ([0, 1], ["left", "lift", "c", "d"], "(left, lift)"),
    ],
)
def test_a_thing_is_named_in_the_envs_words(entries, names, name):
    fields = [Field(kind="box", shape=(4,))]
    spec = EnvSpec.model_construct(fields=fields, entry_names={"observation": names})
    assert Thing(entries).name(spec) == name
