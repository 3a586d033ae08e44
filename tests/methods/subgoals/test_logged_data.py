"""`data=`: discovery from Minari datasets that the tests record."""

import json
import warnings

import gymnasium
import minari
import numpy as np
import pytest
from case_envs import OPEN, TAKE
from helpers import differing, fit, interrupt_at, tiny, weights
from minari.data_collector import EpisodeBuffer
from minigrid.wrappers import ImgObsWrapper
from workshop import craftsman

import dsr
from dsr.analysis.truth import agreement

READS = "steps=6000 num_envs=16 replay.size=9000 features.every=200"


@pytest.fixture(autouse=True)
def own_datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))


def by_column(rows):
    is_nested = isinstance(rows[0], dict)
    return {key: by_column([row[key] for row in rows]) for key in rows[0]} if is_nested else np.array(rows)


def record(env, episodes, policy=None, names_its_env=True):
    buffers, rng = [], np.random.default_rng(0)
    for seed in range(episodes):
        observation, info = env.reset(seed=seed)
        observations, infos, steps = [observation], [info], []
        while not (steps and any(steps[-1][2:])):
            action = policy(env.unwrapped, rng) if policy else int(rng.integers(env.action_space.n))
            observation, *outcome, info = env.step(action)
            observations.append(observation)
            infos.append(info)
            steps.append((action, *outcome))
        buffers.append(
            EpisodeBuffer(
                seed,
                seed,
                None,
                by_column(observations),
                *map(np.array, zip(*steps, strict=True)),
                by_column(infos),
            )
        )
    spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
    with warnings.catch_warnings(action="ignore"):
        minari.create_dataset_from_buffers("mine/log-v0", buffers, env if names_its_env else None, **spaces)


def discovered(folder, data="mine/log-v0"):
    fit(tiny("subgoal_discovery", f"{READS} data={data}", env=""), folder)
    return dsr.load(folder)


@pytest.mark.parametrize("slips", [1, 0.1, 0], ids=["random", "good", "sure"])
def test_deeds_are_found_whatever_the_policy_and_its_clockwork_hunger_is_not(slips, tmp_path):
    record(gymnasium.make("Workshop-v0"), 100, lambda world, rng: craftsman(world, rng, slips))
    run = discovered(tmp_path / "run")
    assert run.config.env.id == "Workshop-v0"
    assert {each.name for each in run.bonus.named_events()} == {"chop: wood rises", "build: chairs rises"}
    assert any("estimated" in caveat for caveat in run.summary["caveats"])


@pytest.mark.draws
@pytest.mark.slow
def test_with_no_env_it_is_shown_and_scored_on_its_data_and_handed_on(tmp_path, cli):
    record(gymnasium.make("Workshop-v0"), 60, names_its_env=False)
    run = discovered(tmp_path / "run", tmp_path / "datasets/mine/log-v0")
    assert agreement(run, "made", range(20)).recall() == 1 and (run.folder / "figures/needs.png").is_file()
    words = tiny("goal_transfer", f"bonus=subgoals pretrained={run.folder}", env="")
    assert "cannot act in logged episodes" in cli(*words)[0]
    assert cli(*words, "env=gym", "env.id=workshop:Workshop-v0")[0] == 0


def test_a_key_that_a_sure_policy_walks_onto_is_taken_on_trust(tmp_path):
    def pace_and_then_fetch_the_key(world, rng):
        turns_back = world.x == 6 or (world.x == 4 and (world.key or rng.random() < 0.6))
        world.heading = 0 if turns_back else 1 if world.x == 0 else getattr(world, "heading", 0)
        return world.heading

    env = gymnasium.make("toys:Vault-v0", max_episode_steps=60)
    record(env, 60, pace_and_then_fetch_the_key, names_its_env=False)
    events = discovered(tmp_path / "run").bonus.named_events()
    assert [(each.name, each.score) for each in events] == [("observation[2], 0 to 1", 0.5)]


def test_minigrid_s_views_are_recognised(tmp_path):
    record(ImgObsWrapper(gymnasium.make("MiniGrid-DoorKey-5x5-v0")), 16)
    assert "action 3: a key in hand" in {each.name for each in discovered(tmp_path / "run").subgoals()}


def test_resume_is_exact(tmp_path):
    record(gymnasium.make("Workshop-v0"), 5)
    words = tiny("subgoal_discovery", "data=mine/log-v0", env="")
    fit(words, tmp_path / "whole")
    fit(words, tmp_path / "parts", [interrupt_at(160)])
    fit(words, tmp_path / "parts", resume=True)
    assert not differing(weights(tmp_path / "whole"), weights(tmp_path / "parts"))


@pytest.mark.parametrize(
    ("episodes", "words", "message"),
    [
        (1, "data=mine/other-v0", "neither a Minari dataset's folder nor the id"),
        (0, "data=mine/log-v0", "is empty"),
        (1, "data=mine/log-v0 env=gym env.id=CartPole-v1", "is not of this env: its observation space"),
        (1, "data=mine/log-v0 env=four_rooms", "is not of this env"),
    ],
)
def test_a_missing_empty_or_mismatched_dataset_is_named(episodes, words, message, cli):
    record(gymnasium.make("Workshop-v0"), episodes)
    assert message in cli(*tiny("subgoal_discovery", words, env=""))[0]


def test_a_damaged_dataset_is_named(cli, tmp_path):
    record(gymnasium.make("Workshop-v0"), 1)
    (tmp_path / "datasets/mine/log-v0/data/main_data.hdf5").write_bytes(b"oops")
    assert "Cannot read data=mine/log-v0" in cli(*tiny("subgoal_discovery", "data=mine/log-v0", env=""))[0]


def record_case(name, infos=None, **options):
    env, rng, episodes = gymnasium.make(f"case_envs:{name}-v0"), np.random.default_rng(0), []
    for seed in range(100):
        first, actions = env.reset(seed=seed)[0], rng.integers(4, size=60)
        seen, *outcome, _ = map(list, zip(*map(env.step, actions), strict=True))
        episodes.append(EpisodeBuffer(seed, seed, None, np.array([first, *seen]), actions, *outcome, infos))
    with warnings.catch_warnings(action="ignore"):
        return minari.create_dataset_from_buffers("mine/log-v0", episodes, env, **options)


def deeds(run):
    return sorted(each.action for each in run.subgoals() if each.kind == "event")


def test_ids_that_are_stored_as_jpeg_are_refused_and_lossless_ones_are_read(tmp_path):
    record_case("TileIds")
    with pytest.raises(dsr.DsrError, match="jpeg_encoding=False"):
        discovered(tmp_path / "lossy")
    minari.delete_dataset("mine/log-v0")
    record_case("TileIds", jpeg_encoding=False)
    assert deeds(discovered(tmp_path / "run")) == [TAKE, OPEN]


def test_columns_of_other_lengths_do_not_stop_discovery(tmp_path):
    record_case("Chest", {"height": np.zeros(61), "spent": np.zeros(60), "summary": np.zeros(3)})
    assert deeds(discovered(tmp_path / "run")) == [TAKE, OPEN]


def test_a_datasets_time_limit_cannot_read_the_environment(monkeypatch):
    monkeypatch.setenv("SECRET", "31337")
    path = record_case("Chest").storage.data_path / "metadata.json"
    metadata = json.loads(path.read_text())
    spec = json.loads(metadata["env_spec"]) | {"max_episode_steps": "${oc.env:SECRET}"}
    path.write_text(json.dumps(metadata | {"env_spec": json.dumps(spec)}))
    env = dsr.configure("stage=subgoal_discovery", "data=mine/log-v0").env
    assert env.id == "dsr/Logged-v0" and "31337" not in str(env)
