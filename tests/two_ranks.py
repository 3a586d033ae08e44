"""What each rank runs for test_ranks.py: every stage unbroken, and then stopped and resumed."""

import os
import sys
from pathlib import Path

import torch
from helpers import SOURCE, TINY, AfterBatch, fit, interrupt_at, save_blank, tiny
from matplotlib.figure import Figure

Figure.savefig = save_blank
root, rank = Path(sys.argv[1]), int(os.environ["RANK"])
cluster = {"strategy": "ddp", "devices": 1, "num_nodes": 2}
runs = {stage: tiny(stage, f"pretrained={root / SOURCE[stage]}" if stage in SOURCE else "") for stage in TINY}
runs["images"] = tiny("ee_pretrain", "env.kwargs.view=image", "env=gym env.id=toys:Corridor-v0")
runs["rnd"] = tiny("goal_transfer", "bonus=rnd")

for name, words in runs.items():
    batches = []
    keep = AfterBatch(lambda _, batch, batches=batches: batches.append(batch.select("action", "position")))
    stage = fit(words, root / name, [keep], **cluster)
    torch.save(
        {"weights": stage.state_dict(), "steps": torch.cat(batches, 1).to_dict()}, root / f"{name}-{rank}.pt"
    )
    if name in TINY:
        fit(words, root / f"{name}-cut", [interrupt_at(352)] if rank else [], **cluster)
        assert fit(words, root / f"{name}-cut", [interrupt_at(544)], resume=True, **cluster).steps == 544
        fit(words, root / f"{name}-cut", resume=True, **cluster)
    torch.distributed.barrier()
torch.distributed.destroy_process_group()
