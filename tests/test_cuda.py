"""Every stage and bonus on a GPU. Without one, these tests are skipped."""

import pytest
import torch
from helpers import TINY, fit, interrupt_at, tiny, train, weights, words_for
from test_bonuses import BONUSES
from torch.testing import assert_close

import dsr

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
FREEWAY = "env=atari env.max_steps=50"


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize("stage", TINY)
def test_a_run_moves_between_gpu_and_cpu(stage, precision, trained, tmp_path):
    words = words_for(stage, trained)
    fit(words, tmp_path, [interrupt_at(192)], accelerator="cuda", precision=precision)
    fit(words, tmp_path, [interrupt_at(384)], resume=True)
    fit(words, tmp_path, resume=True, accelerator="cuda", precision=precision)
    assert dsr.load(tmp_path).summary["steps"] == 640


@pytest.mark.parametrize(
    ("stage", "more"),
    [
        *(("goal_transfer", f"bonus={bonus}") for bonus in BONUSES),
        ("goal_transfer", "bonus=count loss=a2c model.recurrent=true model.grid_cnn=true"),
        ("option_discovery", "loss=diayn"),
        ("option_discovery", "loss=vic"),
        ("pellet_q", "bonus=rnd"),
        ("pellet_q", "bonus=none"),
    ],
)
def test_a_variant_trains_on_the_gpu(stage, more, trained, tmp_path):
    source = BONUSES.get(more.removeprefix("bonus="))
    words = tiny(stage, more + (f" pretrained={trained(source)}" if source else ""))
    fit(words, tmp_path, accelerator="cuda")
    before, after = dsr.build_stage(dsr.configure(*words)).state_dict(), weights(tmp_path)
    assert any(not torch.equal(before[key], after[key].cpu()) for key in before if key.endswith("weight"))


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize("stage", ["ee_pretrain", "pellet_q"])
def test_a_cuda_graph_learns_the_same_weights(stage, precision, trained):
    eager, graphed = (
        fit(words_for(stage, trained, f"compile={mode}"), accelerator="cuda", precision=precision)
        for mode in ("false", "cuda-graph")
    )
    assert_close(graphed.state_dict(), eager.state_dict())


def test_a_cuda_graph_learns_the_same_weights_from_frames(tmp_path):
    fit(tiny("ee_pretrain", "steps=160 compile=cuda-graph", FREEWAY), tmp_path, accelerator="cuda")
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        eager, graphed = (
            fit(tiny("pellet_q", f"pretrained={tmp_path} compile={mode}", FREEWAY), accelerator="cuda")
            for mode in ("false", "cuda-graph")
        )
    assert_close(graphed.state_dict(), eager.state_dict())


def test_ddp_starts_on_nccl(trained, tmp_path):
    train(*words_for("pellet_q", trained, f"trainer.accelerator=cuda trainer.strategy=ddp out={tmp_path}"))
    assert dsr.load(tmp_path).summary["steps"] == 640
