"""The parts fit together as docs/architecture.md says."""

import ast
import re
from graphlib import CycleError, TopologicalSorter

import pytest
import torch
from helpers import ROOT, SOURCE, TINY, tiny, weights

import dsr
from dsr.config.files import folders_of
from dsr.config.hydra_internals import select_files
from dsr.config.overrides import parse
from dsr.envs import backend_for
from dsr.methods.decision_states.equations import prior_information
from dsr.methods.pellets.equations import auxiliary_return, mixed_target
from dsr.models.distributions import pick
from dsr.training.policy_gradient import clipped_surrogate

LAYERS = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text().split("\n## ")[1], re.M)
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("dsr/**/*.py")
}


def test_a_new_stage_is_one_python_file_and_one_yaml(cli):
    words = ["--config-dir", ROOT / "tests/toy_conf", "stage=toy", "env.id=toys:Corridor-v0", "out=run"]
    assert cli(*words, "steps=200")[0] == cli("resume=run", "steps=400")[0] == 0
    assert cli("run", program="evaluate")[0] == cli("run", program="report")[0] == 0
    with pytest.raises(dsr.DsrError, match="trust=True"):
        dsr.load("run")
    run = dsr.load("run", trust=True)
    assert run.summary["metrics"]["step_length"] == pytest.approx(1, abs=0.1)


def imported_by(path):
    """Every module of dsr that a file names: in any import, under TYPE_CHECKING too, or in a string."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Constant) and re.fullmatch(r"dsr(\.\w+)+\.?", str(node.value)):
            names.add(node.value)
    found = {
        max((module for module in MODULES if f"{name}.".startswith(f"{module}.")), key=len, default=None)
        for name in names
    }
    return found - {None, "dsr"}


def rank_of(module):
    """The public lists of names come first, and the small helpers last."""
    package = module.split(".")[1]
    if package in ("losses", "subgoals", "__main__"):
        return -1
    return LAYERS.index(package) if package in LAYERS else len(LAYERS)


def broken_rules(imports):
    broken = []
    for module, others in imports.items():
        for other in others:
            methods = {name.split(".")[2] for name in (module, other) if name.startswith("dsr.methods.")}
            if rank_of(other) < rank_of(module) or len(methods) > 1:
                broken.append((module, other))
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        broken.append(tuple(error.args[1]))
    return broken


def test_imports_point_down_the_documented_list_and_make_no_circle():
    assert set(LAYERS) == {path.parent.name for path in ROOT.glob("dsr/*/__init__.py")}
    # Migrations rename the classes that old configs name, and import none of them.
    checked = {
        name: path for name, path in MODULES.items() if name != "dsr" and ".migrations.format" not in name
    }
    assert not broken_rules({name: imported_by(path) - {name} for name, path in checked.items()})


@pytest.mark.parametrize(
    ("module", "code"),
    [
        ("dsr.runs.run", "if TYPE_CHECKING:\n    from dsr.analysis.findings import Findings"),
        ("dsr.models.distance", "loss = 'dsr.losses.EffortLoss'"),
        ("dsr.training.bonus", "import_module('dsr.methods.pellets')"),
        ("dsr.methods.pellets.bonus", "from dsr.methods.subgoals import places"),
        ("dsr.training.bonus", "def late():\n    from dsr.training.stage import Stage"),
    ],
)
def test_that_check_sees_every_way_to_climb(module, code, tmp_path):
    (tmp_path / "file.py").write_text(code)
    assert broken_rules(
        {"dsr.training.stage": {"dsr.training.bonus"}, module: imported_by(tmp_path / "file.py")}
    )


def test_no_shared_code_asks_which_stage_bonus_or_kind_of_subgoal_it_has():
    names = {path.stem for group in ("stage", "bonus") for path in (ROOT / "conf" / group).glob("*.yaml")}
    names = names - {"count", "rnd"} | {
        "event",
        "place",
        "pellet",
        "decision_state",
    }  # Those two are novelties.
    asking = [
        (module, node.value)
        for module, path in MODULES.items()
        if not module.startswith(("dsr.methods", "dsr.runs.migrations"))
        for comparison in ast.walk(ast.parse(path.read_text()))
        if isinstance(comparison, ast.Compare)
        for node in ast.walk(comparison)
        if isinstance(node, ast.Constant) and node.value in names
    ]
    assert not asking


def weight_names_in(code):
    """Strings such as "bonus.newest" that the code looks for among the names of weights."""
    tests = [
        node
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Compare)
        or (isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("startswith", "endswith"))
    ]
    strings = {str(node.value) for test in tests for node in ast.walk(test) if isinstance(node, ast.Constant)}
    return {string for string in strings if re.fullmatch(r"(bonus|network|loss|fade)\.[\w.]+", string)}


def test_no_shared_code_tells_runs_apart_by_the_names_of_their_weights(trained):
    assert weight_names_in("if any(key.startswith('bonus.practice.') for key in weights): ...")
    known = {name for stage in TINY for name in weights(trained(stage))}
    asking = [
        (module, name)
        for module, path in MODULES.items()
        if not module.startswith("dsr.runs.migrations")
        for name in weight_names_in(path.read_text())
        if name in known or name.endswith(".")
    ]
    assert not asking


def test_no_default_of_the_fast_recipe_needs_an_envs_name():
    files = [*ROOT.glob("conf/recipe/fast/**/*.yaml"), *ROOT.glob("conf/agent/*.yaml")]
    asked = {name for path in files for name in re.findall(r"\b(?:task|env\.id)=([\w|]+)", path.read_text())}
    assert asked <= {"atari"}


def test_one_file_holds_all_that_is_private_to_hydra():
    users = [
        name for name, path in MODULES.items() if "import" in path.read_text().partition("hydra._internal")[2]
    ]
    assert users == ["dsr.config.hydra_internals"]


def test_hydra_still_lists_the_files_in_the_order_of_merging():
    selection = select_files(parse(["stage=goal_transfer", "bonus=count", "seed=3"]), folders_of(None))
    names = [name for name, _ in selection.files]
    assert (
        names.index("config") < names.index("stage/goal_transfer") < names.index("recipe/fast/goal_transfer")
    )
    assert ("bonus/count", "bonus") in selection.files and selection.chosen_groups == {"stage", "bonus"}
    assert [change.key_or_group for change in selection.changes] == ["seed"]


@pytest.mark.parametrize("name", TINY)
def test_an_actor_reads_and_writes_what_it_declares(name, trained):
    stage = dsr.build_stage(
        dsr.configure(*tiny(name, f"pretrained={trained(SOURCE[name])}" if name in SOURCE else ""))
    )
    actor, step = stage.make_actor(), backend_for(stage.config.env).batched(stage.spec, 2, seed=0).reset()
    actor.epsilon = 0.0
    assert set(actor(step.select(*actor.in_keys)).keys()) == {*actor.in_keys, *actor.out_keys}
    assert not {"position", "cell", "room", "landmark"} & set(actor.in_keys)


@pytest.mark.parametrize(
    "call",
    [
        lambda column, row: clipped_surrogate(row, column, 0.2),
        lambda column, row: pick(column, column.long()),
        lambda column, row: mixed_target(row, column, 0.5),
        lambda column, row: auxiliary_return(column, row, 0.5),
        lambda column, row: prior_information(row, column),
    ],
)
def test_a_stray_dimension_is_an_error_and_not_a_broadcast(call):
    with pytest.raises(ValueError, match="Expected the shapes"):
        call(torch.zeros(3, 1), torch.zeros(3))
