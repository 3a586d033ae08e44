"""Following each env's episode, for the log."""

from typing import Any

import numpy as np
from tensordict import TensorDict

from dsr.compiled import compiled
from dsr.training.log import Meter

OUTCOMES = ("reward", "done", "bonus", "room", "game_over", "success")


@compiled
def _follow(
    running: np.ndarray, in_first: np.ndarray, gains: np.ndarray, endings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the running totals after each step [5, envs, time], and whether each time step's endings count.

    The totals are the return, the bonus, the length, the farthest room, and the score over all lives.
    """
    _, envs, steps = gains.shape
    totals, counts = np.zeros((5, envs, steps)), np.ones(steps, np.bool_)
    for env in range(envs):
        returns, bonuses, lengths, rooms, scores = running[:, env]
        for t in range(steps):
            returns += gains[0, env, t]
            bonuses += gains[1, env, t]
            lengths += 1
            rooms = max(rooms, gains[2, env, t])
            scores += returns * endings[0, env, t]
            for row, total in enumerate((returns, bonuses, lengths, rooms, scores)):
                totals[row, env, t] = total
            counts[t] &= not in_first[env]
            if endings[0, env, t]:
                returns = bonuses = lengths = rooms = 0.0
            if endings[1, env, t]:
                scores, in_first[env] = 0.0, False
        for row, total in enumerate((returns, bonuses, lengths, rooms, scores)):
            running[row, env] = total
    return totals, counts


class EpisodeTracker:
    """Logs each episode when it ends, with its task reward and its bonus apart.

    Nothing is logged until every env has finished its first episode. Those are cut short, and until then only
    the quick episodes would end, which would inflate the success rate.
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
        ended, nothing = columns["done"], np.zeros(batch.batch_size, np.float32)
        game_over = columns.get("game_over", ended)
        gains = (columns["reward"], columns.get("bonus", nothing), columns.get("room", nothing))
        endings = np.stack([ended, game_over])
        totals, counts = _follow(self.running, self.in_first, np.array(gains, float), endings)
        returns, bonuses, lengths, rooms, scores = totals
        values = {"episode_bonus": bonuses, "episode_length": lengths}
        if "room" in columns:
            values["farthest_room"] = rooms
        if "success" in columns:
            values |= {"success_rate": columns["success"] > 0, "success_known": columns["success"] >= 0}
        if "game_over" in columns:
            values["life_score"] = returns
        self._meter(ended & counts, values)
        self._meter(game_over & counts, {self.return_name: scores})

    def scores(self) -> list[float]:
        """The score so far of each env's game."""
        returns, *_, of_earlier_lives = self.running
        return (returns + of_earlier_lives).tolist()

    def _meter(self, which: np.ndarray, values: dict[str, np.ndarray]) -> None:
        if episodes := int(which.sum()):
            for name, value in values.items():
                self.meter.add(name, float(value[which].sum()), episodes)

    def save(self) -> dict[str, Any]:
        return {"running": self.running.tolist(), "in_first": self.in_first.tolist()}

    def restore(self, saved: dict[str, Any]) -> None:
        self.running[:], self.in_first[:] = saved["running"], saved["in_first"]
