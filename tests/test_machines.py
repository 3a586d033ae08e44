"""Other Pythons, devices, shells and file systems."""

import errno
import re
import subprocess
import sys
import warnings

import psutil
import pytest
import torch
from filelock import FileLock
from helpers import ROOT, YARD, fit, tiny

import dsr
from dsr.api.devices import usable_accelerator
from dsr.commands import command
from dsr.errors import DsrWarning


def test_make_names_a_wrong_python_and_leaves_nothing_behind(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    result = subprocess.run(["make", "test", "PYTHON=false"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode and "needs Python 3.11 to 3.13" in result.stderr
    assert not (tmp_path / ".venv").exists()


def test_a_gpu_that_torch_cannot_run_on_is_not_chosen(monkeypatch):
    def launch(*_, **__):
        warnings.warn("Its compute capability is too low.", stacklevel=1)
        raise RuntimeError("no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", launch)
    with pytest.warns(DsrWarning, match="too low.*no kernel image"):
        assert usable_accelerator(dsr.configure()) == "cpu"
    # One rank that fell back to the CPU would hang the others.
    for word in ("trainer.accelerator=cuda", "trainer.devices=2", "trainer.num_nodes=2"):
        with pytest.raises(dsr.DsrError, match="too low"):
            usable_accelerator(dsr.configure(word))


@pytest.mark.parametrize(
    ("words", "device"),
    [
        ("stage=goal_transfer", "cpu"),
        ("stage=goal_transfer trainer.accelerator=cuda", "cuda"),
        ("stage=goal_transfer trainer.devices=2", "cuda"),
        ("stage=ee_pretrain env=mountain_car", "cpu"),
        ("stage=ee_pretrain env=atari", "cuda"),
    ],
)
def test_a_gpu_is_chosen_only_where_it_is_faster(words, device, monkeypatch):
    config = dsr.configure(*words.split())
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("dsr.api.devices._failure_of_a_kernel", lambda _: None)
    assert usable_accelerator(config) == device


def test_continuous_subgoals_train_in_bf16(tmp_path):
    fit(tiny("subgoal_discovery", "steps=320", YARD), tmp_path, precision="bf16-mixed")
    words = tiny("goal_transfer", f"bonus=subgoals pretrained={tmp_path} steps=320", env="")
    assert fit(words, precision="bf16-mixed").latest["episode_bonus"] > 0


def test_a_kernel_is_compiled_anew_when_a_file_beside_it_changes(tmp_path):
    kernel = "from dsr.compiled import compiled\nfrom table import N\n@compiled\ndef rule(): return N\n"
    (tmp_path / "kernel.py").write_text(kernel)
    for number in (1, 22):
        (tmp_path / "table.py").write_text(f"N = {number}\n")
        script = "import kernel; print(kernel.rule())"
        assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == (b"%d\n" % number)


def test_the_profiler_prints_its_report(cli):
    assert "training_step" in cli(*tiny("goal_transfer", "bonus=none steps=32 trainer.profiler=simple"))[1]


def test_the_memory_check_counts_what_a_run_will_really_use(monkeypatch):
    """An Atari step takes 7 kB, so 100,000 of them fit once in 1 GB."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: type("Memory", (), {"total": 1e9}))
    words = ["env=atari", "steps=100000", "replay.size=10000000"]
    dsr.build_stage(dsr.configure("stage=ee_pretrain", *words))
    with pytest.raises(dsr.DsrError, match="GB of memory"):
        dsr.build_stage(dsr.configure("stage=subgoal_discovery", *words))


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_printed_commands_have_no_single_quotes(platform, monkeypatch):
    monkeypatch.setattr("sys.platform", platform)
    assert command("eval", "my runs/a&b") == 'dsr-eval "my runs/a&b"'


def test_a_file_system_with_no_locks_is_named(cli, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(FileLock, "acquire", refuse)
    assert "has no file locks" in cli(*tiny("goal_transfer", "bonus=none out=run"))[0]


def test_nothing_private_of_torch_is_called():
    sources = "".join(path.read_text() for path in ROOT.glob("dsr/**/*.py"))
    assert not re.findall(r"\btorch(?:\.\w+)*\._[a-zA-Z]\w*", sources)
