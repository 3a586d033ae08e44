"""The quick check for mistyped keys."""

import subprocess
import sys

import pytest
from helpers import ROOT
from pydantic import BaseModel

from dsr.config.compose import Composition
from dsr.config.files import CONF
from dsr.config.schema import stage_class_of
from dsr.config.typos import OPEN_SECTIONS, known_words


def words_of(section):
    for name, field in section.model_fields.items():
        yield field.alias or name
        is_section = isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
        if is_section and name not in OPEN_SECTIONS:
            yield from words_of(field.annotation)


@pytest.mark.parametrize("stage", sorted(path.stem for path in CONF.glob("stage/*.yaml")))
def test_no_real_key_passes_for_a_typo(stage):
    config_class = stage_class_of(Composition([f"stage={stage}"], None).merged()).config_class
    assert set(words_of(config_class)) <= known_words()


def test_a_typo_is_refused_before_torch_is_imported():
    script = """
import sys, dsr
for word in ("stepz=1", "env.room=2", "optimiser.lr=1"):
    try:
        dsr.configure(word)
    except dsr.DsrError as error:
        print(error)
assert "torch" not in sys.modules
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert all(f"Did you mean '{key}'" in output for key in ("steps", "env.rooms", "optimizer.lr"))
