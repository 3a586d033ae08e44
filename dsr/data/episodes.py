"""Metrics as they accumulate between rows of the log."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

from dsr import ranks


class Meter:
    """Means of named values since the last `flush`, over all ranks."""

    def __init__(self) -> None:
        self.totals: dict[str, list[float]] = {}

    def add(self, name: str, total: float, count: int = 1) -> None:
        entry = self.totals.setdefault(name, [0.0, 0])
        entry[0] += total
        entry[1] += count

    def flush(self) -> dict[str, float]:
        merged: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
        for totals in ranks.gather(self.totals):
            for name, entry in totals.items():
                merged[name] += entry
        self.totals = {}
        return {name: float(total / count) for name, (total, count) in sorted(merged.items())}


class EpisodeTracker:
    """Follows each env's episode, and meters it when it ends. Task reward is raw, and apart from bonus."""

    def __init__(self, envs: int, meter: Meter, return_name: str) -> None:
        self.meter, self.return_name = meter, return_name
        self.running = np.zeros((5, envs))

    def update(self, batch: TensorDict) -> None:
        reached = batch["next"]

        def column(value: torch.Tensor) -> np.ndarray:
            return value.cpu().numpy().reshape(batch.batch_size)

        reward, done = column(reached["reward"]), column(reached["done"])
        bonus = column(reached["bonus"]) if "bonus" in reached else np.zeros_like(reward)
        room = column(reached["room"]) if "room" in reached else None
        game_over = column(reached["game_over"]) if "game_over" in reached else None
        success = column(reached["success"]) if "success" in reached else None
        returns, bonuses, lengths, rooms, scores = self.running
        for t in range(done.shape[1]):
            returns += reward[:, t]
            bonuses += bonus[:, t]
            lengths += 1
            if room is not None:
                np.maximum(rooms, room[:, t], out=rooms)
            if not (ended := done[:, t]).any():
                continue
            self._meter(ended, episode_bonus=bonuses, episode_length=lengths)
            if room is not None:
                self._meter(ended, farthest_room=rooms)
            if success is not None:
                self._meter(ended, success_rate=success[:, t], **{self.return_name: returns})
            if game_over is not None:
                scores += returns * ended
                self._meter(ended, life_score=returns)
                self._meter(game_over[:, t], score=scores)
                scores[game_over[:, t]] = 0
            self.running[:4, ended] = 0

    def _meter(self, which: np.ndarray, **values: np.ndarray) -> None:
        if count := int(which.sum()):
            for name, value in values.items():
                self.meter.add(name, float(value[which].sum()), count)

    def save(self) -> Any:
        return self.running.tolist()

    def restore(self, saved: Any) -> None:
        self.running[:] = saved
