"""The parts fit together as docs/architecture.md says."""

import ast
import re

import pytest
import torch
from helpers import ROOT, SOURCE, TINY, tiny

import dsr
from dsr.envs import backend_for
from dsr.functional import decision_states, effort, policy_gradient
from dsr.subgoals.partitions import Partitions


def test_a_new_stage_is_one_python_file_and_one_yaml(cli):
    words = ["--config-dir", ROOT / "tests/toy_conf", "stage=toy", "env.id=toys:Corridor-v0", "out=run"]
    assert cli(*words, "steps=200")[0] == cli("resume=run", "steps=400")[0] == 0
    assert cli("run", program="evaluate")[0] == cli("run", program="report")[0] == 0
    with pytest.raises(dsr.DsrError, match="trust=True"):
        dsr.load("run")
    run = dsr.load("run", trust=True)
    assert run.summary["metrics"]["step_length"] == pytest.approx(1, abs=0.1)

    # Partitions work over its distance too.
    partitions = Partitions(run.snapshot.network(), limit=2, position_size=0)
    for place in (0.0, 10.0):
        partitions.add({"vector": torch.tensor([place])})
    distance, nearest = partitions.nearest({"vector": torch.tensor([[3.0], [8.0]])})
    assert nearest.tolist() == [0, 1] and distance.tolist() == pytest.approx([3, 2], abs=0.3)


def test_imports_point_down_the_documented_list():
    layers = re.findall(
        r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text().split("\n## ")[1], re.M
    )
    assert set(layers) == {path.parent.name for path in ROOT.glob("dsr/*/__init__.py")}
    upwards = []
    for path in ROOT.glob("dsr/*/**/*.py"):
        tree, here = ast.parse(path.read_text()), layers.index(path.relative_to(ROOT).parts[1])
        tree.body = [
            node for node in tree.body if not isinstance(node, ast.If)
        ]  # Types may be named from anywhere.
        for node in ast.walk(tree):
            if (
                isinstance(node, ast.ImportFrom)
                and node.module.removeprefix("dsr.").split(".")[0] in layers[:here]
            ):
                upwards.append((path.name, node.module))
    assert not upwards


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
        lambda column, row: policy_gradient.clipped_surrogate(row, column, 0.2),
        lambda column, row: policy_gradient.pick(column, column.long()),
        lambda column, row: effort.mixed_target(row, column, 0.5),
        lambda column, row: effort.auxiliary_return(column, row, 0.5),
        lambda column, row: decision_states.prior_information(row, column),
    ],
)
def test_a_stray_dimension_is_an_error_and_not_a_broadcast(call):
    with pytest.raises(ValueError, match="Expected the shapes"):
        call(torch.zeros(3, 1), torch.zeros(3))
