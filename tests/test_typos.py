"""The quick check for mistyped keys."""

import subprocess
import sys

import pytest
from helpers import ROOT
from pydantic import BaseModel

from dsr.config.compose import GROUPS, Composition
from dsr.config.files import CONF
from dsr.config.schema import stage_class_of
from dsr.config.typos import check_for_typos


def keys_of(section, above=""):
    for name, field in section.model_fields.items():
        is_section = isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
        if is_section and not above:
            yield from keys_of(field.annotation, f"{name}.")
        else:
            yield above + (field.alias or name)


@pytest.mark.parametrize("stage", sorted(path.stem for path in CONF.glob("stage/*.yaml")))
def test_no_real_key_passes_for_a_typo(stage):
    keys = set(keys_of(stage_class_of(Composition([f"stage={stage}"], None).merged()).config_class))
    choices = {"_target_", "loss.name", "bonus.name", *GROUPS}
    check_for_typos(Composition([f"stage={stage}", *(f"{key}=1" for key in keys - choices)], None))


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
