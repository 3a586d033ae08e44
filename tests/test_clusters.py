"""SLURM's variables, Weights & Biases, and installs that cannot be written to."""

import shutil
from pathlib import Path

import pytest
import torch
from helpers import differing, fit, tiny, weights
from lightning.pytorch.utilities import rank_zero_only

import dsr
from dsr import ranks
from dsr.api.trainer import make_trainer

BATCH_SCRIPT = {
    "SLURM_JOB_ID": "7",
    "SLURM_JOB_NAME": "job",
    "SLURM_PROCID": "0",
    "SLURM_LOCALID": "0",
    "SLURM_NODEID": "0",
}


@pytest.fixture
def slurm(monkeypatch):
    def allocate(tasks, srun=False, task=0):
        variables = BATCH_SCRIPT | {"SLURM_NTASKS": tasks, "SLURM_PROCID": task, "SLURM_LOCALID": task}
        for name, value in (
            variables | ({"SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": tasks} if srun else {})
        ).items():
            monkeypatch.setenv(name, str(value))

    yield allocate
    rank_zero_only.rank = 0


@pytest.mark.parametrize(
    ("tasks", "srun", "devices", "started_by_srun"),
    [
        (1, False, 2, False),
        (1, True, 2, False),
        (8, False, 1, False),
        (2, False, 2, False),
        (8, True, 1, False),
        (2, True, 2, True),
    ],
)
def test_every_ordinary_allocation_gives_the_ranks_that_were_asked_for(
    tasks, srun, devices, started_by_srun, slurm
):
    slurm(tasks, srun)
    trainer = make_trainer(dsr.configure("trainer.accelerator=cpu", f"trainer.devices={devices}"))
    environment = trainer._accelerator_connector.cluster_environment
    assert trainer.world_size == devices and environment.creates_processes_externally == started_by_srun


def test_tasks_that_do_not_match_the_ranks_are_refused(slurm, cli):
    slurm(3, srun=True)
    assert "--ntasks-per-node=2" in cli("trainer.accelerator=cpu", "trainer.devices=2")[0]


def test_a_stray_hpc_checkpoint_is_never_loaded(slurm, trained, cli):
    shutil.copy(trained("option_discovery", "seed=1") / "checkpoints/last.ckpt", "hpc_ckpt_1.ckpt")
    unbroken = trained("option_discovery")
    slurm(8, srun=True, task=5)
    status, output = cli(*tiny("option_discovery", "out=run logger=default"))
    assert status == 0 and "trains on cpu" in output and Path("run/hparams.yaml").exists()
    assert not differing(weights(Path("run")), weights(unbroken))
    slurm(1)
    with pytest.raises(dsr.DsrError, match="hpc_ckpt_1"):
        fit(tiny("option_discovery"), Path("own trainer"))


def test_only_cpu_tensors_are_gathered(monkeypatch):
    class Elsewhere(torch.Tensor):
        pass

    sent = []
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, *_, **__: tensor.as_subclass(torch.Tensor))
    monkeypatch.setattr(ranks, "world_size", lambda: 2)
    monkeypatch.setattr(torch.distributed, "all_gather_object", lambda _, value: sent.append(value))
    ranks.gather({"bonus": [(0.5, {"memory": torch.zeros(1).as_subclass(Elsewhere)})]})
    assert type(sent[0]["bonus"][0][1]["memory"]) is torch.Tensor


def test_each_job_is_its_own_wandb_run_and_a_resume_continues_it(cli, monkeypatch, tmp_path):
    wandb = pytest.importorskip("wandb")
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "wandb"))
    for name, value in {"MODE": "offline", "ERROR_REPORTING": "false", "CONSOLE": "off"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    try:
        assert (
            cli("-m", *tiny("goal_transfer", "bonus=none steps=32 logger=wandb seed=0,1 out=sweep"))[0] == 0
        )
        assert cli("resume=sweep/seed-0", "steps=64")[0] == 0
        assert wandb.run is None
    finally:
        wandb.teardown()
    first, second = (
        {path.stem for path in Path(f"sweep/seed-{seed}").rglob("run-*.wandb")} for seed in (0, 1)
    )
    assert len(first) == len(second) == 1 and first != second


def test_numba_compiles_without_a_cache_where_none_can_be_written(monkeypatch):
    from numba.core.caching import CacheImpl

    from dsr.compiled import compiled

    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert compiled(lambda x: x + 1)(1) == 2
