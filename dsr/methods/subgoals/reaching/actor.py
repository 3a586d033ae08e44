"""The reacher at play: it pursues what it is asked for, or goals of its own, one thing at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

from dsr.methods.subgoals.bonus import Subgoals
from dsr.methods.subgoals.events.triggers import NO_EVENT
from dsr.methods.subgoals.noticing import NoticingActor
from dsr.methods.subgoals.reaching.network import Reacher
from dsr.methods.subgoals.reaching.pursuit import Pursuits, odds_of
from dsr.methods.subgoals.reaching.wishes import THE_ENVS_GOAL, Wish, spot_of, wish_of
from dsr.methods.subgoals.tracker import nothing_had

NOISE_MEMORY = 0.7
"""The correlation between one step's noise and the next one's."""
LAPSE, LAPSE_GOES_ON = 0.05, 2 / 3
"""While it explores: the chance that it begins to hold a random action, and that it holds it once more."""
SPOT_NOISE = 0.5
"""Near the spot of a subgoal that has not yet come, it casts about with this much noise."""


class ReachingActor(NoticingActor):
    """With `noise` it explores, and gives up a goal that it is getting no nearer to."""

    def __init__(
        self, network: Reacher, subgoals: Subgoals | None, has_task: bool, noise: float | None = None
    ) -> None:
        """Without `subgoals` it is the actor of plain hindsight replay, which follows no waypoints."""
        super().__init__(["vector"])
        self.network, self.atlas, self.has_task, self.noise = network, network.atlas, has_task, noise
        self.subgoals: Any = subgoals
        self.wish: Wish | None = None
        self.asked_for: Sequence[int] | None = None

    def aim_at(self, goals: Sequence[Mapping[str, Any]]) -> None:
        self.wish, self.asked_for = Wish.stacked([wish_of(goal, self.atlas) for goal in goals]), None

    def ask_for(self, subgoals: Sequence[int]) -> None:
        if self.asked_for != subgoals and "pursuits" in self.per_env:
            self._pursuits().drop(slice(None))
        self.wish, self.asked_for = None, subgoals

    def _pursuits(self) -> Pursuits:
        return Pursuits(self.atlas, self.per_env["pursuits"].numpy())

    def forward(self, step: TensorDict) -> TensorDict:
        state, is_init = self.per_env, step.get("is_init")[:, 0].clone()
        rng = np.random.default_rng(int(torch.randint(2**62, (), generator=self.generator)))
        if not state:
            state.update(pursuits=Pursuits.blank(self.atlas, len(step)), had=nothing_had(len(step)))
            state["noise"], state["held"] = torch.zeros(2, len(step), self.network.actions)
            state["is_holding"], is_init[:] = torch.zeros_like(is_init), True
        if self.asked_for is not None:
            self.notice(step)
        state["had"][is_init] = False
        self._pursuits().drop(is_init.numpy())
        if self.plays_at_random or not self.atlas:
            action = self._lapsed(np.zeros(state["held"].shape), rng, chance=1)
        else:
            action = self._pursued(step, rng)
        step.set("action", torch.from_numpy(action).float())
        if self.asked_for is not None:
            self.keep_for_notice(step, is_init)
        return step

    def _pursued(self, step: TensorDict, rng: np.random.Generator) -> np.ndarray:
        atlas, pursuits = self.atlas, self._pursuits()
        vectors = atlas.present.of({"vector": step.get("vector").numpy()})["vector"]
        noise = self._choose(pursuits, vectors, rng)
        which, goals = pursuits.which, pursuits.goals
        shown, _ = atlas.shown(which, vectors, atlas.waypoints(which, vectors, goals) if self.subgoals else goals)
        action = self.network(self.network.inputs(step.get("vector"), torch.from_numpy(shown))).cpu().numpy()
        drift = self.per_env["noise"].numpy()
        drift[:] = NOISE_MEMORY * drift + np.sqrt(1 - NOISE_MEMORY**2) * rng.standard_normal(drift.shape)
        action = (action + np.reshape(noise, (-1, 1)) * drift).clip(-1, 1)
        return action if self.noise is None else self._lapsed(action, rng, LAPSE)

    def _lapsed(self, action: np.ndarray, rng: np.random.Generator, chance: float) -> np.ndarray:
        held, is_holding = self.per_env["held"].numpy(), self.per_env["is_holding"].numpy()
        is_holding &= rng.random(len(held)) < LAPSE_GOES_ON * (self.noise is not None)
        begins = ~is_holding & (rng.random(len(held)) < chance)
        held[begins] = rng.uniform(-1, 1, held[begins].shape)
        is_holding |= begins
        return np.where(is_holding[:, None], held, action)

    def _choose(self, pursuits: Pursuits, vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray | float:
        """Bring each env's pursuit up to date. Returns how much noise its action gets."""
        pursuits.follow(vectors)
        if self.asked_for:
            return self._choose_for_a_subgoal(pursuits, vectors, rng)
        if wish := self.wish or (self.has_task and wish_of(THE_ENVS_GOAL, self.atlas)):
            # An explorer that is stuck on its way takes one goal of its own, which may show it another way.
            strays = pursuits.is_stuck & ~pursuits.is_own & (self.noise is not None and bool(self.subgoals))
            rows = ~strays & (~pursuits.is_own | pursuits.is_over(rng))
            pursuits.fulfil(rows, wish.targets(vectors), vectors)
            pursuits.choose(strays, odds_of(self.atlas, wish), rng)
        else:
            pursuits.choose(pursuits.is_over(rng), odds_of(self.atlas), rng)
        return self.noise or 0

    def _choose_for_a_subgoal(self, pursuits: Pursuits, vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """An object gets any goal. For any other subgoal the body goes to its spot, after those that it needs."""
        assert self.asked_for
        model, things, id = self.subgoals.model, self.atlas.things, self.asked_for[0]
        index = None if model.is_place(np.array(id)) else int(model.event_indices(np.array(id)))
        needs = model.events.place_needs.get(str(id - model.events.discovered), []) if index is None else model.events.order.needs(index)
        needs = sorted(needs, key=lambda each: len(model.events.order.needs(each)))
        ids = np.array([*model.event_ids(np.array(needs, int)), id])
        is_open = ~self.per_env["had"].numpy()[:, ids] | (ids == id)
        wanted, noise = ids[is_open.argmax(1)], np.zeros(len(vectors))
        owners = np.array([NO_EVENT if each.event == NO_EVENT else model.event_ids(np.array(each.event)) for each in things])
        for each in np.unique(wanted).tolist():
            rows = wanted == each
            if each in owners:
                is_over = pursuits.is_over(rng) | (owners[pursuits.which] != each)
                pursuits.choose(rows & is_over, owners == each, rng)
            elif NO_EVENT in owners:
                spot = spot_of(each, model, self.atlas, things[int(np.argmax(owners == NO_EVENT))])
                pursuits.fulfil(rows, spot.targets(vectors), vectors)
            else:
                pursuits.choose(rows & pursuits.is_over(rng), odds_of(self.atlas), rng)
            noise[rows] = SPOT_NOISE * (pursuits.is_met | pursuits.has_stalled)[rows]
        return noise
