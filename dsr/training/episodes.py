"""Following each env's episode, for the log."""

from typing import Any

import numpy as np
from tensordict import TensorDict

from dsr.training.log import Meter

OUTCOMES = ("reward", "done", "bonus", "room", "game_over", "success")


class EpisodeTracker:
    """Meters an episode when it ends. Task reward is raw, and apart from bonus.

    Nothing counts until every env has left its first episode. Those are cut short, and until then the only
    others to end are the quick ones, which would flatter the success rate.
    """

    def __init__(self, envs: int, meter: Meter, return_name: str, staggered: bool) -> None:
        self.meter, self.return_name = meter, return_name
        self.running = np.zeros((5, envs))
        self.in_first = np.full(envs, staggered)

    def update(self, batch: TensorDict) -> None:
        reached = batch["next"]
        columns = {
            key: reached[key].cpu().numpy().reshape(batch.batch_size) for key in OUTCOMES if key in reached
        }
        returns, bonuses, lengths, rooms, _ = self.running
        for t in range(batch.shape[1]):
            step = {key: column[:, t] for key, column in columns.items()}
            returns += step["reward"]
            bonuses += step.get("bonus", 0)
            lengths += 1
            np.maximum(rooms, step.get("room", 0), out=rooms)
            if step["done"].any():
                self._end(step)

    def _end(self, step: dict[str, np.ndarray]) -> None:
        returns, bonuses, lengths, rooms, scores = self.running
        ended = step["done"]
        game_over = step.get("game_over", ended)
        scores += returns * ended
        self._meter(ended, episode_bonus=bonuses, episode_length=lengths)
        if "room" in step:
            self._meter(ended, farthest_room=rooms)
        if "success" in step:
            self._meter(ended, success_rate=step["success"] > 0, success_known=step["success"] >= 0)
        if "game_over" in step:
            self._meter(ended, life_score=returns)
        self._meter(game_over, **{self.return_name: scores})
        self.running[:4, ended] = 0
        scores[game_over] = 0
        self.in_first[game_over] = False

    def _meter(self, which: np.ndarray, **values: np.ndarray) -> None:
        if which.any() and not self.in_first.any():
            for name, value in values.items():
                self.meter.add(name, float(value[which].sum()), int(which.sum()))

    def save(self) -> dict[str, Any]:
        return {"running": self.running.tolist(), "in_first": self.in_first.tolist()}

    def restore(self, saved: dict[str, Any]) -> None:
        self.running[:], self.in_first[:] = saved["running"], saved["in_first"]
