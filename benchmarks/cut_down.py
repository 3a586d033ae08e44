"""Copy a finished run with only what `dsr.load` and `dsr-eval` read. The copy cannot train on."""

import argparse
import io
import json
import zipfile
from pathlib import Path

import torch
import yaml

import dsr
from dsr.runs.checkpoint import read_checkpoint
from dsr.runs.folder import CHECKPOINT, CONFIG, SUMMARY


def save_compressed(checkpoint: dict, path: Path) -> None:
    torch.save(checkpoint, plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name))


def cut_down(folder: Path, out: Path) -> None:
    run, whole = dsr.load(folder), read_checkpoint(folder)
    saved = whole["dsr"] | {"ranks": []}
    config, summary = yaml.safe_load((folder / CONFIG).read_text()), dict(run.summary)
    # These name folders of the machine that trained it.
    config |= {"out": None, "pretrained": None}
    saved["source"]["config"]["out"] = summary["pretrained"]["out"] = None
    # A loss only holds a second reference to a network.
    weights = {key: value for key, value in run.snapshot.weights.items() if ".loss_module." not in key}

    has_learnt = [{"state": run.has_learnt}]
    (out / CHECKPOINT).parent.mkdir(parents=True, exist_ok=True)
    save_compressed({"dsr": saved, "state_dict": weights, "optimizer_states": has_learnt}, out / CHECKPOINT)
    (out / CONFIG).write_text(yaml.safe_dump(config, sort_keys=False))
    (out / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("out", type=Path)
    cut_down(*vars(parser.parse_args()).values())
