"""The same world, shown in another form, has the same events."""

import gymnasium
import numpy as np
import pytest
from case_envs import OPEN, TAKE, Chest, Picture
from gymnasium import spaces, wrappers
from helpers import fields_for, fit

import dsr

pytestmark = pytest.mark.slow


def transformed(env, function):
    example = function(env.observation_space.sample())
    high = env.observation_space.high.max()
    return wrappers.TransformObservation(env, function, spaces.Box(0, high, example.shape, example.dtype))


def time_last(env):
    return transformed(wrappers.FrameStackObservation(env, 4), lambda stack: np.moveaxis(stack, 0, -1))


class Planes(Chest):
    """One plane of flags for each kind of thing."""

    observation_space = spaces.Box(0, 1, (8, 8, 3), np.bool_)

    def show(self):
        planes = np.zeros((8, 8, 3), bool)
        planes[4, self.x, 0], planes[3, 2, 1], planes[3, 5, 2] = True, not self.key, self.chest
        return planes


class Scrolling(Picture):
    """The view follows the agent over a patterned floor, so every pixel changes when it walks."""

    FLOOR = np.random.default_rng(0).integers(20, 200, (7, 16, 3), np.uint8)

    def show(self):
        cells = np.zeros((8, 8, 3), np.uint8)
        cells[:7] = self.FLOOR[:, self.x : self.x + 8]
        cells[4, 4], cells[7, 0], cells[7, 2] = 255, 250 * self.key, 250 * self.chest
        return cells.repeat(4, 0).repeat(4, 1)


FORMS = {
    "VectorsTimeLast": lambda: time_last(Chest()),
    "VectorsFlattened": lambda: wrappers.FlattenObservation(wrappers.FrameStackObservation(Chest(), 4)),
    "GreyTimeLast": lambda: time_last(wrappers.GrayscaleObservation(Picture())),
    "Planes": Planes,
    "Scrolling": Scrolling,
}
for form, make in FORMS.items():
    gymnasium.register(f"{form}-v0", make, max_episode_steps=60)
CASES = [f"case_envs:{name}" for name in ("Chest", "StackedVault", "StackedPicture", "EmptyPart", "TileIds")]


@pytest.mark.parametrize("name", [*CASES, *FORMS])
def test_both_deeds_are_found_and_nothing_else(name, tmp_path):
    words = f"stage=subgoal_discovery env=gym env.id={name}-v0 steps=6000 features.every=2000"
    fit(f"{words} eval_episodes=2 logger=csv".split(), tmp_path)
    events = [each for each in dsr.load(tmp_path).subgoals() if each.kind == "event"]
    assert sorted(each.action for each in events) == [TAKE, OPEN]


def test_a_wide_board_of_ids_is_no_image():
    board = spaces.Box(0, 9, (90, 90), np.uint8, seed=0)
    assert [field.kind for field in fields_for(board)] == ["ids"]


def test_a_message_is_text_whatever_its_letters():
    rows = [
        np.frombuffer(text.encode().ljust(64, b"\0"), np.uint8) for text in ("You see a café.", "Shut.", "")
    ]
    assert [field.form for field in fields_for(spaces.Box(0, 255, (64,), np.uint8), rows)] == ["text"]
