"""Routes to rare goals, on a line whose frames show the player's place as a number."""

import numpy as np
import pytest
import torch
from helpers import AfterBatch, fit, tiny
from tensordict import TensorDict

import dsr
from dsr.envs.actions import Choice
from dsr.envs.spec import EnvSpec
from dsr.methods.pellets.actor import FREE, EpsilonGreedyActor
from dsr.methods.pellets.partitions import Partitions
from dsr.methods.pellets.player.distance import NOWHERE, PlayerDistance
from dsr.methods.pellets.player.guide import STEPS_ASTRAY, TRIES, Guide
from dsr.methods.pellets.player.routes import TOURS, Routes
from dsr.methods.pellets.replay import PelletReplay
from dsr.methods.pellets.returns import Returns
from dsr.runs.settings import write_config
from dsr.training.episodes import EpisodeTracker
from dsr.training.log import Meter

SPEC = EnvSpec(action=Choice(count=3), shapes={"pixels": (1, 1, 1)}, fields=[], extras=[], has_lives=True)
LEFT, STAY, RIGHT = range(3)
HOME, FAR, HIDDEN = 0, 6, 255
DETOUR = [0, 1, 0, 0, 1, 2, 3, 4, 5, 6, 6, 7]
ARCADE = "env=gym env.id=toys:Arcade-v0"


@pytest.fixture(autouse=True)
def no_tours(monkeypatch):
    monkeypatch.setattr("dsr.methods.pellets.player.routes.TOURS", 0)


def frames(xs):
    return torch.tensor(xs, dtype=torch.uint8).view(-1, 1, 1, 1)


def embed(observation):
    x = observation["pixels"].flatten().float()
    place = torch.stack([0 * x, x / 10], 1).masked_fill(x.unsqueeze(1) == HIDDEN, NOWHERE)
    return torch.column_stack([0 * x, place])


def store(replay, xs, life_lost=False, paid_at=None):
    """An episode that passes these places. The far partition begins at 4."""
    partitions, time = [int(x >= 4) for x in xs[1:]], torch.arange(len(xs) - 1).unsqueeze(1)
    last = time == len(xs) - 2
    reached = {"reward": 0.0 * time, "terminated": last, "life_lost": last & life_lost}
    steps = {
        "is_init": time == 0,
        "pixels": frames(xs[:-1]),
        "action": torch.tensor(xs).diff() + STAY,
        "pellet": [-1 if each in partitions[:t] else each for t, each in enumerate(partitions)],
        "paid_in": [int(x >= 4) if x == paid_at else -1 for x in xs[1:]],
        "next": reached | {"pixels": frames(xs[1:])},
    }
    replay.extend(TensorDict(steps, [len(time)]).unsqueeze(0))


def replay_of(capacity=200, death_window=0):
    returns = Returns(pellet_values=lambda: torch.zeros(2))
    return PelletReplay(SPEC, 1, capacity, seed=0, returns=returns, death_window=death_window, guided=True)


def guide_after(*trips, share=1.0, paid_at=None):
    """The replay has these trips, and 20 episodes at home. A new episode has just begun."""
    replay, metric = replay_of(), PlayerDistance(SPEC)
    for xs in [[HOME, HOME]] * 20 + list(trips):
        store(replay, xs, paid_at=paid_at)
    metric.embed = embed
    partitions = Partitions(metric, limit=2, position_size=0)
    for frame in frames([HOME, FAR]):
        partitions.add({"pixels": frame})
    guide = Guide(Routes(partitions, replay), 1, share)
    step(guide, HOME, done=True)
    return guide


def step(guide, x, done=False, score=0):
    actions, explores = guide.step(embed({"pixels": frames([x])}), [score], torch.tensor([done]))
    return actions.item(), explores.item()


def walk(guide, x, score=0):
    """The places up to the first free step, and whether random play begins there."""
    xs, (action, explores) = [x], step(guide, x, score=score)
    while action != FREE:
        xs.append(xs[-1] + action - STAY)
        action, explores = step(guide, xs[-1])
    return xs, explores


@pytest.mark.parametrize("start", [0, 3])
def test_a_route_is_joined_at_its_last_pass_and_ends_at_the_representative(start):
    guide = guide_after(DETOUR)
    assert walk(guide, start)[0] == list(range(start, FAR + 1))
    assert walk(guide, start)[0] == [start]  # Once in an episode.


@pytest.mark.parametrize(
    ("trips", "share", "start"),
    [
        pytest.param([DETOUR], 0.0, HOME, id="an episode that is not guided"),
        pytest.param([DETOUR] * 4, 1.0, HOME, id="a goal that is not rare"),
        pytest.param([[0, 1, 2, 3, 4, 3, 2]], 1.0, HOME, id="a graze"),
        pytest.param([DETOUR[4:]], 1.0, HOME, id="a route that passes elsewhere"),
        pytest.param([[HIDDEN, *DETOUR]], 1.0, HIDDEN, id="a hidden player"),
    ],
)
def test_nothing_is_dictated_for(trips, share, start):
    assert step(guide_after(*trips, share=share), start) == (FREE, False)


def test_a_rare_reward_in_a_common_partition_is_a_goal():
    assert walk(guide_after([0, 1, 2, 3], paid_at=2), HOME)[0] == [0, 1, 2]
    assert walk(guide_after(*[[0, 1, 2, 3]] * 4, paid_at=2), HOME)[0] == [0]


@pytest.mark.parametrize(("nearby", "end"), [(0.3, 4), (0.7, HOME)])
def test_a_reward_is_counted_with_those_of_nearby_partitions(nearby, end, monkeypatch):
    monkeypatch.setattr("dsr.methods.pellets.player.routes.NEARBY", nearby)
    guide = guide_after(*[[0, 1, 2]] * 9, paid_at=2)
    store(guide.routes.replay, [0, 1, 2, 3, 4], paid_at=4)
    for _ in range(20):
        step(guide, HOME, done=True)
    assert walk(guide, HOME)[0][-1] == end


def test_of_two_routes_from_one_place_the_rarer_goals_is_likelier():
    guide = guide_after(DETOUR, [0, 1, 2, 3], [0, 1, 2, 3], [HOME, HOME], paid_at=2)
    for _ in range(20):
        step(guide, HOME, done=True)
    guide.routes.to_rare = list({route.goal: route for route in guide.routes.to_rare}.values())
    ends = []
    for _ in range(400):
        guide.tries[0] = 1
        ends.append(walk(guide, HOME)[0][-1])
    assert set(ends) == {2, FAR}
    # The pellet is stored once and the reward three times.
    assert ends.count(FAR) / len(ends) == pytest.approx(0.75, abs=0.06)


def test_the_steps_of_routes_get_an_eighth_of_the_draws_until_they_are_overwritten():
    replay = guide_after(DETOUR).routes.replay

    def share_of_the_route():
        slots = replay.sample(8000)["index"][:, 1]
        return ((slots >= 40) & (slots < 49)).float().mean()

    assert share_of_the_route() == pytest.approx(1 / 8 + 7 / 8 * 9 / 31, abs=0.02)
    store(replay, [HOME] * 250)
    assert share_of_the_route() == pytest.approx(9 / 199, abs=0.02)


def test_a_common_partition_gets_its_tours_anew_at_each_score_and_they_end_in_random_play(monkeypatch):
    monkeypatch.setattr("dsr.methods.pellets.player.routes.TOURS", TOURS)
    guide = guide_after(*[DETOUR] * 4)
    for _ in range(20):
        step(guide, HOME, done=True)
    for score in (0, 100):
        walks = []
        for _ in range(2 * TOURS):
            step(guide, HOME, done=True)
            walks.append(walk(guide, 3, score))
        assert walks == [([3, 4, 5, 6], True)] * TOURS + [([3], False)] * TOURS
    assert not len(guide.routes.replay.sampler.favoured)


def test_a_games_score_has_its_earlier_lives_and_the_present_one():
    tracker, scores = EpisodeTracker(1, Meter(), "score", staggered=False), []
    for reward, done, game_over in (
        (1.0, False, False),
        (2.0, True, False),
        (4.0, False, False),
        (0.0, True, True),
    ):
        outcome = {"reward": [[reward]], "done": [[done]], "game_over": [[game_over]]}
        tracker.update(TensorDict({"next": outcome}, [1, 1]))
        scores += tracker.scores()
    assert scores == [1, 3, 7, 0]


def test_routes_go_when_their_goal_is_no_longer_rare():
    guide = guide_after(DETOUR)
    for _ in range(3):
        store(guide.routes.replay, DETOUR)
    step(guide, HOME, done=True)
    assert step(guide, HOME) == (FREE, False)


def test_routes_go_when_a_death_voids_their_pellet():
    guide = guide_after(DETOUR)
    pellets = guide.routes.replay.storage.arrays["pellet"]
    pellets[pellets == 1] = -1
    step(guide, HOME, done=True)
    assert step(guide, HOME) == (FREE, False)


def test_a_player_who_is_held_up_leaves_the_route_and_runs_out_of_tries():
    guide = guide_after(DETOUR)
    # The route is 0.1 ahead after one step, which is near enough, and astray from the next.
    one_try = [RIGHT] * (1 + STEPS_ASTRAY) + [FREE]
    assert [step(guide, HOME)[0] for _ in range(60)] == (one_try * TRIES + [FREE] * 60)[:60]


def test_the_share_of_episodes_is_guided_and_half_of_those_go_on_at_random():
    guide, ends = guide_after(DETOUR, share=0.4), []
    for _ in range(400):
        step(guide, HOME, done=True)
        xs, explores = walk(guide, HOME)
        ends.append((xs[-1] == FAR, explores))
    assert np.mean(ends, 0) == pytest.approx([0.4, 0.2], abs=0.06)


@pytest.mark.parametrize(
    ("capacity", "death_window", "before", "after", "expected"),
    [
        (200, 0, 100, 20, DETOUR[:-1]),
        (200, 0, 2, 2, [2, 3, 4, 5]),
        (200, 2, 100, 20, DETOUR[:-3]),
        (9, 0, 100, 20, DETOUR[-7:-1]),
    ],
)
def test_an_entrys_steps_keep_to_its_episode_and_the_ring(capacity, death_window, before, after, expected):
    replay = replay_of(capacity, death_window)
    store(replay, [2, 2, 2])
    store(replay, DETOUR, life_lost=True)
    store(replay, [1, 1])
    steps, entered = replay.sample_around("pellet", 1, before, after)
    assert steps["pixels"].flatten().tolist() == expected
    assert (steps["action"][:-1] - STAY).tolist() == np.diff(expected).tolist()
    assert expected[entered] == 4
    assert replay.tally("pellet").tolist() == [3 if capacity > 9 else 1, 1]


def test_a_dictated_action_is_recorded_as_certain_and_a_spell_begins_at_once():
    actor = EpsilonGreedyActor(Choice(count=1000), epsilon=0.25, patience=3)
    actor.note(torch.zeros(3, dtype=torch.bool), torch.zeros(3, dtype=torch.bool))
    actor.dictate(torch.tensor([7, FREE, FREE]), torch.tensor([False, True, False]))
    taken = actor(TensorDict(batch_size=[3]))
    assert taken["epsilon"].tolist() == [0, 1, 0.25]
    assert taken["action"][0] == taken["greedy"][0] == 7
    assert actor.per_env["idle"].tolist() == [0, 3, 1]


def test_q_learning_takes_the_guides_actions(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "dsr.methods.pellets.player.routes.RARE", 1
    )  # Episodes start anywhere, so no place is very rare.
    short = "env.max_steps=30 num_envs=16"
    more = f"loss=player steps=2400 metric.batch=32 optimizer.lr=0.01 replay.size=4000 {short}"
    fit(tiny("ee_pretrain", more, ARCADE), tmp_path)
    more = f"pretrained={tmp_path} steps=1600 replay.size=4000 epsilon.guided=1 {short}"
    words = tiny("pellet_q", more, ARCADE)
    dictated, pairs = [], []

    def watch(stage, batch):
        if dictated:
            is_led = dictated[-1] != FREE
            pairs.extend(zip(dictated[-1][is_led], batch["action"][is_led, 0], strict=True))
        dictated.append(stage.actor.per_env["dictated"])

    fit(words, callbacks=[AfterBatch(watch)])
    assert pairs and all(wanted == taken for wanted, taken in pairs)


@pytest.mark.parametrize(("loss", "guided", "decay"), [("player", 0.5, None), ("effort", 0, 0.99)])
def test_games_with_lives_are_guided_if_they_follow_the_player(loss, guided, decay, tmp_path):
    write_config(tmp_path, dsr.configure("stage=ee_pretrain", "env.game=venture", f"loss={loss}"))
    config = dsr.configure("stage=pellet_q", f"pretrained={tmp_path}")
    assert (config.epsilon.guided, config.partitions.rate_decay) == (guided, decay)


def test_guiding_by_exploration_effort_is_refused(trained):
    with pytest.raises(dsr.DsrError, match="needs the player's distance"):
        fit(tiny("pellet_q", f"pretrained={trained('ee_pretrain')} epsilon.guided=0.5"))


def test_routes_and_their_counts_survive_a_resume():
    routes = guide_after(DETOUR).routes
    restored = Routes(routes.partitions, routes.replay)
    restored.restore(routes.save())
    assert restored.counts == routes.counts
    assert [route.actions.tolist() for route in restored.all()] == [routes.all()[0].actions.tolist()]


def test_no_route_is_cut_from_steps_that_a_death_may_yet_void():
    replay = replay_of(death_window=20)
    store(replay, DETOUR)
    assert replay.sample_around("pellet", 1, 100, 20) is None
