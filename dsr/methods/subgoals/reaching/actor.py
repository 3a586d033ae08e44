"""The reacher at play: it pursues what it is asked for, or goals of its own, one thing at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

from dsr.errors import DsrError
from dsr.methods.subgoals.bonus import Subgoals
from dsr.methods.subgoals.noticing import NoticingActor
from dsr.methods.subgoals.reaching.atlas import Aims
from dsr.methods.subgoals.reaching.network import Reacher
from dsr.methods.subgoals.reaching.pursuit import Pursuits, odds_of
from dsr.methods.subgoals.reaching.wishes import Errand, Wish, errands_for, task_wish, wish_of
from dsr.methods.subgoals.tracker import nothing_had
from dsr.runs.policy import NO_SKILLS

NOISE_MEMORY = 0.7
"""The correlation between one step's noise and the next one's."""
LAPSE, LAPSE_GOES_ON = 0.01, 2 / 3
"""While it explores: the chance that it begins to hold a random action, and that it holds it once more."""
CASTING_NOISE = 0.25
"""It casts about with this much noise if it has stalled, or if a subgoal should have come and has not."""


class ReachingActor(NoticingActor):
    """With `noise` it explores, and gives up a goal that it is getting no nearer to."""

    def __init__(
        self, network: Reacher, subgoals: Subgoals | None, has_task: bool, noise: float | None = None
    ) -> None:
        """Without `subgoals` it is the actor of plain hindsight replay, which follows no waypoints."""
        super().__init__(["vector"])
        self.network, self.atlas, self.has_task, self.noise = network, network.atlas, has_task, noise
        self.subgoals: Any = subgoals
        self.requests = np.zeros(2)
        """How many goals of its own it has met, and how many it has set itself."""
        self.wish: Wish | None = None
        self.errands: list[Errand] | None = None
        """Once it has been asked for a subgoal, or for none, it notices which ones it reaches."""

    def aim_at(self, goals: Sequence[Mapping[str, Any]]) -> None:
        self.wish, self.errands = Wish.stacked([wish_of(goal, self.atlas) for goal in goals]), None
        self._drop_pursuits()

    def ask_for(self, subgoals: Sequence[int]) -> None:
        if not self.subgoals:
            raise DsrError(NO_SKILLS)
        self.wish = None
        self.errands = errands_for(subgoals[0], self.subgoals.model, self.atlas) if subgoals else []
        self._drop_pursuits()

    def _drop_pursuits(self) -> None:
        if self.per_env:
            self._pursuits().drop(slice(None))

    def hopeless_envs(self) -> np.ndarray:
        if not (self.per_env and self.subgoals):
            return np.zeros(0, int)
        return np.flatnonzero(self._pursuits().is_hopeless)

    def _pursuits(self) -> Pursuits:
        return Pursuits(self.atlas, self.per_env["pursuits"].numpy())

    def forward(self, step: TensorDict) -> TensorDict:
        state, is_init = self.per_env, step.get("is_init")[:, 0].clone()
        rng = np.random.default_rng(int(torch.randint(2**62, (), generator=self.generator)))
        if not state:
            state.update(pursuits=Pursuits.blank(self.atlas, len(step)), had=nothing_had(len(step)))
            state["noise"], state["held"] = torch.zeros(2, len(step), self.network.actions)
            state["is_holding"], is_init[:] = torch.zeros_like(is_init), True
        if self.errands is not None:
            self.notice(step)
        state["had"][is_init] = False
        self._pursuits().drop(is_init.numpy())
        if self.plays_at_random or not self.atlas:
            action = self._lapsed(np.zeros(state["held"].shape), rng, chance=1)
        else:
            action = self._pursued(step, rng)
        step.set("action", torch.from_numpy(action).float())
        if self.errands is not None:
            self.keep_for_notice(step, is_init)
        return step

    def _pursued(self, step: TensorDict, rng: np.random.Generator) -> np.ndarray:
        atlas, pursuits = self.atlas, self._pursuits()
        vectors = atlas.present.of({"vector": step.get("vector").numpy()})["vector"]
        noise = self._choose(pursuits, vectors, rng)
        which, goals = pursuits.which, pursuits.goals
        aims = atlas.waypoints(which, vectors, goals) if self.subgoals else Aims.plain(which, goals)
        shown = atlas.shown(aims, vectors)
        action = self.network(self.network.inputs(step.get("vector"), torch.from_numpy(shown))).cpu().numpy()
        drift = self.per_env["noise"].numpy()
        drift[:] = NOISE_MEMORY * drift + np.sqrt(1 - NOISE_MEMORY**2) * rng.standard_normal(drift.shape)
        action = (action + noise[:, None] * drift).clip(-1, 1)
        return action if self.noise is None else self._lapsed(action, rng, LAPSE)

    def _lapsed(self, action: np.ndarray, rng: np.random.Generator, chance: float) -> np.ndarray:
        held, is_holding = self.per_env["held"].numpy(), self.per_env["is_holding"].numpy()
        is_holding &= rng.random(len(held)) < LAPSE_GOES_ON * (self.noise is not None)
        begins = ~is_holding & (rng.random(len(held)) < chance)
        held[begins] = rng.uniform(-1, 1, held[begins].shape)
        is_holding |= begins
        return np.where(is_holding[:, None], held, action)

    def _choose(self, pursuits: Pursuits, vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Bring each env's pursuit up to date. Returns how much noise its action gets."""
        pursuits.follow(vectors)
        is_over = pursuits.is_over(rng)
        if self.errands:
            return self._run_errands(pursuits, is_over, vectors, rng)
        if wish := self.wish or (self.has_task and task_wish(self.atlas)):
            # An explorer that is stuck on its way takes one goal of its own, which may show it another way.
            may_stray = self.noise is not None and self.subgoals is not None
            strays = pursuits.is_stuck & ~pursuits.is_own & may_stray
            pursuits.fulfil(~strays & (~pursuits.is_own | is_over), wish.targets(vectors), vectors)
            pursuits.choose(strays, odds_of(self.atlas, wish), rng)
        else:
            self.requests += (is_over & pursuits.is_met).sum(), is_over.sum()
            pursuits.choose(is_over, odds_of(self.atlas), rng)
        if self.noise is None and self.subgoals:
            return CASTING_NOISE * pursuits.has_stalled
        return np.full(len(vectors), self.noise or 0)

    def _run_errands(
        self, pursuits: Pursuits, is_over: np.ndarray, vectors: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Each env has the first errand that its episode has not done, or else the last."""
        assert self.errands
        is_done = self.per_env["had"].numpy()[:, np.array([errand.id for errand in self.errands])]
        is_done[:, -1] = False
        for position, errand in enumerate(self.errands):
            rows = is_done.argmin(1) == position
            if errand.spot:
                pursuits.fulfil(rows, errand.spot.targets(vectors), vectors)
            else:
                pursuits.choose(rows & (is_over | ~errand.odds[pursuits.which]), errand.odds, rng)
        return CASTING_NOISE * (pursuits.is_met | pursuits.has_stalled)
