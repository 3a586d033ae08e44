"""Rules: their maths, their conditions on small worlds, and the events that only rules reveal."""

import numpy as np
import pytest
from helpers import fit
from scipy.stats import chi2_contingency

import dsr
from dsr.analysis.truth import agreement
from dsr.methods.subgoals.events.equations import split_information
from dsr.methods.subgoals.events.rules.fitting import fit_rule
from dsr.methods.subgoals.events.rules.motion import DIRECTIONS, NO_TILE, NOWHERE, compare
from dsr.methods.subgoals.events.rules.reading import Reading, Seen
from dsr.methods.subgoals.events.rules.rule import Condition, Effect, Rule
from dsr.methods.subgoals.events.rules.rulebook import Rulebook
from dsr.methods.subgoals.events.rules.tries import Outcomes, nothing_carried, tries_of
from dsr.methods.subgoals.events.triggers import UNMATCHED

QUICK = "stage=subgoal_discovery env=gym features.every=4000 eval_episodes=2 logger=csv"


def events(tmp_path, env, steps):
    fit(f"{QUICK} env.id={env} steps={steps}".split(), tmp_path)
    return {each.name: each for each in dsr.load(tmp_path).subgoals() if each.kind == "event"}


def tries_with(before, after):
    """Single steps of one action, in a world of amounts."""
    count, width = before.shape
    flags = np.zeros(width, bool)
    reading = Reading(
        None, None, np.arange(width), ~flags, flags + 0.5, flags, flags + 0.0, np.zeros(1, bool)
    )
    sides = [Seen(each.astype(np.float32), np.zeros((count, 0, 0), np.int16)) for each in (before, after)]
    zeros = np.zeros(count, int)
    outcomes = Outcomes(zeros, zeros + UNMATCHED, zeros == 0, zeros == 1, zeros + np.nan)
    return reading, tries_of(reading, *sides, outcomes, nothing_carried(1))


def fitted(works, seed=0, count=3000):
    """The rule of an action that spends 2 of entry 0 for 1 of entry 1, where it `works`."""
    rng = np.random.default_rng(seed)
    before = rng.integers(0, 6, (count, 8))
    is_success = (before[:, 0] >= 2) & works(before, rng)
    after = before + is_success[:, None] * np.array([-2, 1, 0, 0, 0, 0, 0, 0])
    return fit_rule(*tries_with(before, after), is_success, action=0)


def test_the_evidence_of_a_split_is_half_the_g_statistic():
    g = chi2_contingency([[9, 3], [1, 20]], correction=False, lambda_="log-likelihood").statistic
    assert split_information(np.array([9, 3]), np.array([1, 20])) == pytest.approx(g / 2)
    assert split_information(np.array([2, 4]), np.array([0, 0])) == 0


@pytest.mark.parametrize("seed", range(5))
def test_a_rule_has_its_true_conditions_and_no_other(seed):
    rule = fitted(
        lambda before, rng: (before[:, 3] >= 1) & (before[:, 5] <= 3) & (rng.random(3000) < 0.4), seed
    )
    assert rule.conditions == [
        Condition("range", 0, low=2),
        Condition("range", 3, low=1),
        Condition("range", 5, high=3),
    ]
    assert rule.effects == [Effect(0, True, -2), Effect(1, True, 1)]
    assert rule.chance == pytest.approx(0.4, abs=0.05)


def test_what_only_helps_is_no_condition_and_a_few_exceptions_undo_none():
    helped = fitted(lambda before, rng: rng.random(3000) < np.where(before[:, 3] >= 1, 0.9, 0.3))
    assert [each.entry for each in helped.conditions] == [0]
    misread = fitted(lambda before, rng: (before[:, 3] >= 1) | (rng.random(3000) < 0.02))
    assert [each.entry for each in misread.conditions] == [0, 3]


def test_only_a_blow_that_hardly_ever_works_is_refuted():
    assert Rule(5, gone=3, chance=0.004).is_refuted
    assert not Rule(5, gone=3, chance=0.2).is_refuted
    assert not Rule(5, effects=[Effect(0, True, 1)], gone=3, chance=0.004).is_refuted


def test_thinning_keeps_rare_tries_and_the_weight_of_the_rest():
    _, tries = tries_with(*np.zeros((2, 20_000, 1)))
    groups = np.r_[np.arange(1, 11), np.zeros(19_990)]
    thin = tries._replace(time=np.arange(20_000)).thinned(groups, 1000, np.random.default_rng(0))
    assert thin.size <= 1000 and thin.time[:10].tolist() == list(range(10)) and (thin.weight[:10] == 1).all()
    assert thin.weight.sum() == pytest.approx(20_000, rel=0.1)


def test_a_rulebook_stays_small_however_many_entries_flicker():
    before = np.random.default_rng(0).integers(0, 2, (6000, 60))
    reading, tries = tries_with(before, np.roll(before, 1, 0))
    book = Rulebook(reading, tries._replace(time=np.ones(6000)))
    book.thin(1000)
    assert book.tries.size <= 1000


@pytest.mark.parametrize(("turns", "step"), [(0, 0), (0, 1), (0, 2), (0, 3), (1, NOWHERE), (3, NOWHERE)])
def test_a_motion_is_read_from_two_views_even_if_another_was_meant(turns, step):
    world = np.random.default_rng(0).integers(0, 9, (9, 9)).astype(np.int16)
    row, column = (0, 0) if step == NOWHERE else DIRECTIONS[step]
    before, after = world[1:8, 1:8], np.rot90(world[1 + row : 8 + row, 1 + column : 8 + column], turns)
    motions = np.array([(turns, step), (0, NOWHERE)])
    views = np.stack([before] * 3), np.stack([after, after, before])
    found = compare(*views, np.array([0, 1, 0]), np.full(3, NOWHERE), motions)
    assert found[:2].T.tolist() == [[turns, step], [turns, step], [0, NOWHERE]]


def test_a_creature_that_walks_off_has_not_gone():
    before, killed, walked = np.zeros((3, 5, 5), np.int16)
    before[1, 2] = walked[1, 3] = 7
    views = np.stack([before, before]), np.stack([killed, walked])
    found = compare(*views, np.zeros(2, int), np.full(2, NOWHERE), np.array([(0, NOWHERE)]))
    assert found[2].tolist() == [7, NO_TILE]


def test_a_deed_that_is_easy_is_still_an_event(tmp_path):
    (gold,) = events(tmp_path, "case_envs:Mine-v0", 8000).values()
    assert (gold.name, gold.effects) == (
        "use: gold rises",
        ["gold +1"],
    ) and "position[1] = 3" in gold.conditions


def test_what_usually_comes_first_is_no_need_and_a_real_need_is(tmp_path):
    assert [each.needs for each in events(tmp_path / "levers", "case_envs:Levers-v0", 30_000).values()] == [
        [],
        [],
    ]
    key, chest = sorted(
        events(tmp_path / "chest", "case_envs:Chest-v0", 6000).values(), key=lambda each: each.action
    )
    assert (key.needs, chest.needs, chest.chance) == ([], [key.id], 1)
    assert chest.conditions == ["observation[0] = 5", "observation[1] = 1", "observation[2] = 0"]


def test_in_a_picture_the_conditions_are_other_events(tmp_path):
    key, chest = sorted(events(tmp_path, "case_envs:Picture-v0", 6000).values(), key=lambda each: each.action)
    assert (key.conditions, chest.conditions, chest.needs) == ([], [f"after {key.name}"], [key.id])


def test_an_effect_that_comes_later_is_an_event_and_names_are_the_envs(tmp_path):
    found = events(tmp_path, "case_envs:Cook-v0", 25_000)
    cooked, filled = found["pot, raw to cooked"], found["use: pot, empty to raw"]
    assert (
        cooked.conditions == ["pot = raw", "lit = 1"] and cooked.action is None and filled.id in cooked.needs
    )
    assert cooked.chance == pytest.approx(1 / 8, abs=0.02)
    assert {"x = 6", "y = 0", "holding = onion"} <= set(filled.conditions)
    assert not [name for name in found if "to nothing" in name], "putting a thing back is a mere means"


def test_a_fight_and_a_rolling_coin_are_events(tmp_path):
    found = events(tmp_path, "smithy:Meadow-v0", 20_000)
    scores = agreement(dsr.load(tmp_path), "truth", range(2**31, 2**31 + 60))
    assert len(found) == 2 and scores.precision() > 0.8
    assert scores.recall(["rat"]) > 0.9 and scores.recall(["coin"]) > 0.7


def test_colours_are_told_apart_only_where_a_level_has_several(tmp_path):
    assert "pickup: a red ball in hand" in events(tmp_path / "many", "BabyAI-PutNextLocal-v0", 10_000)
    assert "pickup: a key in hand" in events(tmp_path / "one", "MiniGrid-DoorKey-5x5-v0", 6000)
