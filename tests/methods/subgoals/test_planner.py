"""The planner: it learns a world's rules, does what is asked, and serves a task."""

import dataclasses

import gymnasium
import pytest
import torch
from helpers import BELL, differing, fit, interrupt_at, tiny, weights
from smithy import DRILL, GEMS, PICK, STONE, WOOD
from tensordict import TensorDict
from torchrl.objectives import LossModule

import dsr
from dsr.methods.subgoals.events.rules.rule_search import RuleSearch
from dsr.methods.subgoals.events.triggers import UNMATCHED
from dsr.runs.folder import read_metrics

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("planner")]

SMITHY = "env=gym env.id=smithy:Smithy-v0"
QUICK = "logger=csv eval_episodes=10 pretraining.features.every=4000"
SMALL = "model.hidden=[16] hindsight.every=1024"
MINUS = "\N{MINUS SIGN}"


def trained_on(words, out):
    return dsr.train(*f"{QUICK} {words} out={out}".split())


@pytest.fixture(scope="module")
def smithy(tmp_path_factory):
    return trained_on(
        f"stage=skill_learning {SMITHY} {SMALL} steps=8000", tmp_path_factory.mktemp("smithy") / "run"
    )


def bags(run, subgoal, item):
    """What the agent has when it first has the item, in fresh games."""
    env, policy, found = run.make_env(), run.policy(subgoal=subgoal), []
    for seed in range(10):
        observation, _ = env.reset(seed=seed)
        policy.reset()
        for _ in range(100):
            observation, *_ = env.step(policy(observation))
            if observation["bag"][item]:
                found.append(observation["bag"].tolist())
                break
    return found


def test_experiments_find_every_recipe(smithy):
    found = {each.name.partition(": ")[2]: each for each in smithy.subgoals()}
    held = {name: [each for each in found[name].conditions if "≥" in each] for name in found}
    assert held == {
        "wood rises": [],
        "pick rises": ["wood ≥ 2"],
        "stone rises": ["pick ≥ 1"],
        "drill rises": ["wood ≥ 1", "stone ≥ 1"],
        "gems rises": ["drill ≥ 1"],
    }
    assert found["pick rises"].effects == [f"wood {MINUS}2", "pick +1"]
    assert found["pick rises"].conditions[-1] in ("bench beside", "bench ahead")
    assert [len(found[f"{name} rises"].needs) for name in ("wood", "pick", "stone", "drill", "gems")] == [
        0,
        1,
        2,
        3,
        4,
    ]


def test_a_plan_has_the_steps_in_order_with_repeats(smithy):
    wood, pick, stone, drill = (smithy.skill_id(name) for name in ("wood", "pick", "stone", "drill"))
    observation, _ = smithy.make_env().reset(seed=0)
    assert smithy.plan(observation, "drill") == [wood, wood, pick, stone, wood, drill]
    observation["bag"][[WOOD, PICK]] = 1
    assert smithy.plan(observation, drill) == [stone, drill]


def test_a_recipe_whose_gain_is_full_is_no_new_event(smithy):
    events = smithy.bonus.model.events
    book, recipe = events.rulebook, smithy.bonus.model.rule_of(smithy.skill_id("pick"))
    (gained,) = (each.entry for each in recipe.effects if each.value > 0)
    capped = book.tries.rows(book.tries.event == recipe.event)
    capped.entries[:, gained] = capped.next_entries[:, gained] = 9
    capped.match[:] = UNMATCHED
    search = RuleSearch(book.reading, book.tries.joined([book.tries, capped]), book.rules, [], [])
    known = [dataclasses.replace(event, signs=[]) for event in events.known]
    assert not search.find(known, {})
    search.is_foretold[:] = False
    assert search.find(known, {})


def test_it_does_what_is_asked_and_nothing_else(smithy):
    assert bags(smithy, "stone", STONE) == [[0, 1, 1, 0, 0]] * 10
    assert bags(smithy, "gems", GEMS) == [[0, 0, 1, 1, 1]] * 10
    assert smithy.summary["metrics"]["skill_first"] == 1 and smithy.summary["metrics"]["random_success"] < 0.5


def test_skills_as_actions_use_the_planner(smithy):
    env = dsr.SkillActions(smithy.make_env(), smithy)
    env.reset(seed=0)
    observation, *_, info = env.step(smithy.skill_id("drill"))
    assert observation["bag"][DRILL] == 1 and info["subgoal_reached"]
    assert env.step(smithy.skill_id("wood"))[0]["bag"][WOOD] == 1


def test_the_report_opens_with_the_rules(smithy):
    page = (smithy.folder / "report.html").read_text()
    assert page.index("works when") < page.index("<span>wood ≥ 2</span>") < page.index("budget")


def test_deeds_may_be_done_on_the_tile_underfoot(tmp_path):
    run = trained_on(
        f"stage=skill_learning {SMITHY} env.kwargs.underfoot=true {SMALL} steps=8000", tmp_path / "run"
    )
    assert len(bags(run, "gems", GEMS)) >= 9


def test_a_task_is_one_more_event_and_skills_give_it_a_start(smithy, tmp_path):
    words = f"stage=goal_transfer bonus=subgoals pretrained={smithy.folder} env.kwargs.pays=true"
    words = [
        *words.split(),
        "num_envs=8",
        "steps=3000",
        "logger=csv",
        "eval_episodes=10",
        "hindsight.every=1024",
    ]
    metrics = dsr.train(*words, f"out={tmp_path / 'planned'}").summary["metrics"]
    assert metrics["success_rate"] == metrics["planner"] == 1
    control = dsr.train(*words, "planner.patience=0", f"out={tmp_path / 'ppo'}").summary["metrics"]
    assert control["success_rate"] <= 0.2 and control["planner"] == 0


def test_with_no_board_the_learner_cooks_and_serves(tmp_path):
    words = "stage=goal_transfer bonus=subgoals pretrained=auto env=gym env.id=case_envs:Cook-v0 steps=24000"
    run = trained_on(f"{words} planner.hidden=[64,64] planner.lr=2e-3 planner.patience=1", tmp_path / "run")
    assert run.summary["metrics"]["success_rate"] >= 0.9


@pytest.mark.parametrize(("lr", "least", "most"), [(2e-3, 0.9, 1), (1e-9, 0, 0.75)])
def test_it_is_hindsight_that_teaches_the_way(lr, least, most, tmp_path):
    words = "stage=skill_learning env=gym env.id=case_envs:Cellar-v0 env.max_steps=20 pretraining.steps=30000"
    run = trained_on(f"{words} steps=6000 model.hidden=[64] optimizer.lr={lr}", tmp_path / "run")
    (lamp,) = (score for score in run.summary["skills"] if "lamp" in score["name"])
    assert least <= lamp["success"] <= most


def test_of_two_prizes_the_better_is_served(tmp_path):
    words = "stage=goal_transfer bonus=subgoals pretrained=auto"
    words += " env=gym env.id=benchmarks.trait_envs:Playground-v0"
    run = trained_on(
        f"{words} pretraining.steps=5000 steps=40000 log_every=512 planner.hidden=[32]", tmp_path / "run"
    )
    plays = [float(row["planner_plays"]) for row in read_metrics(run.folder)]
    assert run.summary["metrics"]["return"] == 1 and plays[0] == 1 and plays[-1] == 0


def test_a_resume_across_the_hand_over_changes_nothing(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("dsr.methods.subgoals.planned_transfer.LONGEST_PATIENCE", 700)
    fit(tiny("subgoal_discovery", "steps=3200 replay.size=9999"), tmp_path / "found")
    more = "bonus=subgoals steps=2560 env.goal=false hindsight.every=512 planner.hidden=[8] rollout.epochs=1"
    words = tiny("goal_transfer", f"{more} pretrained={tmp_path / 'found'}")
    fit(words, tmp_path / "whole")
    fit(words, tmp_path / "parts", [interrupt_at(576)])
    assert not fit(words, tmp_path / "parts", [interrupt_at(2048)], resume=True).is_planning
    fit(words, tmp_path / "parts", resume=True)
    assert not differing(weights(tmp_path / "whole"), weights(tmp_path / "parts"))


class SquaredError(LossModule):
    in_keys = ("wanted", "action", ("next", "reward"))

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, batch):
        value = self.network(batch).sigmoid().gather(1, batch["action"][:, None])
        return TensorDict(loss_own=(value - batch["next", "reward"]).square().mean())


def test_config_swaps_its_loss_and_chooses_ppo_where_no_rule_can_be_read(trained):
    words = f"pretrained={trained('subgoal_discovery')} loss._target_={__name__}.SquaredError"
    assert "loss_own" in fit(tiny("skill_learning", words)).latest
    agents = {
        "": "planner",
        "loss=a2c": "explorer_grid",
        "env=four_rooms": "explorer_grid",
        "env=gym env.id=toys:Yard-v0": "reacher",
        "env=gym env.id=toys:Yard-v0 loss=ppo": "explorer_continuous",
        "env=gym env.id=case_envs:Picture-v0": "explorer_scene",
        "env=gym env.id=case_envs:Picture-v0 agent=planner": "planner",
    }
    assert {words: dsr.configure("stage=skill_learning", *words.split()).agent for words in agents} == agents


def test_a_thing_can_be_asked_for_in_any_colour(tmp_path):
    words = "stage=skill_learning env=gym env.id=BabyAI-PutNextLocal-v0 pretraining.steps=10000 steps=1000"
    run = trained_on(f"{words} {SMALL} eval_episodes=1", tmp_path / "run")
    env, policy, firsts = gymnasium.make("BabyAI-PutNextLocal-v0"), run.policy(subgoal="key"), []
    for seed in range(10):
        observation, _ = env.reset(seed=seed)
        policy.reset()
        if any(thing and thing.type == "key" for thing in env.unwrapped.grid.grid):
            while not env.unwrapped.carrying and env.unwrapped.step_count < 100:
                observation, *_ = env.step(policy(observation))
            firsts.append(env.unwrapped.carrying and env.unwrapped.carrying.type)
    assert firsts.count("key") >= 0.85 * len(firsts) > 0


def test_an_older_run_gives_the_planner_its_first_rules(tmp_path):
    old = "tests/format_3/subgoal_discovery"
    with pytest.raises(dsr.DsrError, match="older format"):
        run = dsr.load(old)
        run.plan(run.make_env().reset()[0], 0)
    stage = fit(tiny("skill_learning", f"pretrained={old}", env=""))
    assert stage.bonus.model.events.rulebook.tries.size > 640


def test_the_envs_reward_changes_nothing(tmp_path):
    fit(tiny("subgoal_discovery", "steps=3200 replay.size=9999", BELL), tmp_path)
    stages = [
        fit(tiny("skill_learning", f"pretrained={tmp_path} env.kwargs.prize={prize}", BELL))
        for prize in (0, 50)
    ]
    torch.testing.assert_close(stages[0].state_dict(), stages[1].state_dict(), rtol=0, atol=0)


def test_experiments_repeat_what_worked_and_try_new_things_with_a_free_hand(tmp_path):
    corridor = "env=gym env.id=MiniGrid-KeyCorridorS6R3-v0 num_envs=2 pretraining.steps=5000 eval_episodes=2"
    run = trained_on(f"stage=skill_learning {corridor} {SMALL} steps=8000", tmp_path / "run")
    conditions = [each.conditions for each in run.subgoals()]
    assert ["hand = key", "locked door ahead"] in conditions
    assert ["hand = empty", "ball ahead"] in conditions
