"""`recipe=paper` stands alone, and its settings change only on purpose.

After a change on purpose, write them again: python tests/test_papers_recipe.py
"""

import json
from pathlib import Path

import pytest

import dsr
from dsr.config.compose import Composition
from dsr.config.trees import flatten

HELD = Path(__file__).with_name("papers_recipe.json")
COMMANDS = [
    "stage=option_discovery",
    "stage=option_discovery env=four_rooms",
    "stage=infobot_pretrain",
    *(f"stage=goal_transfer bonus={bonus}" for bonus in ("decision_states", "count", "diayn", "infobot")),
    "stage=ee_pretrain env=atari",
    "stage=pellet_q env=atari",
    "stage=pellet_q env=multiroom",
]


def settings_of(command):
    return flatten(dsr.configure("recipe=paper", *command.split()).plain())


@pytest.mark.parametrize("command", COMMANDS)
def test_its_settings_are_held(command):
    assert settings_of(command) == json.loads(HELD.read_text())[command]


@pytest.mark.parametrize("command", COMMANDS)
def test_it_reads_no_file_of_the_fast_recipe(command):
    def reads_fast(recipe):
        files = Composition([f"recipe={recipe}", *command.split()], None).files
        return any("recipe/fast/" in Path(layer.origin).as_posix() for layer in files)

    assert reads_fast("fast") and not reads_fast("paper")


if __name__ == "__main__":
    lines = [f"{json.dumps(command)}: {json.dumps(settings_of(command))}" for command in COMMANDS]
    HELD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
