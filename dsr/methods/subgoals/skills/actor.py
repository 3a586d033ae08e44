"""The actor of the planner: it weighs the proposals, and lets the learner take the agent to their goals."""

from collections.abc import Sequence

import numpy as np
import torch
from tensordict import TensorDict

from dsr.envs.actions import ACTION_MASK
from dsr.methods.subgoals.bonus import Subgoals
from dsr.methods.subgoals.events.rules.motion import NO_TILE, NOWHERE
from dsr.methods.subgoals.events.rules.reading import Seen
from dsr.methods.subgoals.events.rules.tries import Situations
from dsr.methods.subgoals.events.search import MOST_EVENTS
from dsr.methods.subgoals.noticing import NoticingActor
from dsr.methods.subgoals.skills.choosing import (
    Actions,
    Valued,
    action_for,
    best_of,
    harmlessness_of,
    tests_of,
)
from dsr.methods.subgoals.skills.goals import NOTHING, PRIZE, Goals
from dsr.methods.subgoals.skills.memory import SEARCHING, Memory
from dsr.methods.subgoals.skills.network import GOAL_KEY, GoalQNet
from dsr.methods.subgoals.skills.planner import Moment, Planner
from dsr.methods.subgoals.skills.proposals import Goal, Proposal
from dsr.methods.subgoals.tracker import nothing_had

EPSILON = 0.05
"""In training, the share of the learner's own steps that are random."""
EFFORT_OF_A_STEP, RECOVERY = 1 / 50, 0.995
"""What each step adds to the effort of its pursuit, and the factor by which all efforts then shrink."""
TESTING = 0.5
"""In training, the chance of testing a doubtful condition where that can be done at once."""
REQUESTED, PATIENCE = 0.25, 150
"""In training, this share of episodes begin with a request, which lasts at most so many steps. Only a request
shows whether a rule's conditions are enough, since otherwise much else gets done first."""


class PlanningActor(NoticingActor):
    subgoals: Subgoals

    def __init__(self, network: GoalQNet, subgoals: Subgoals, has_task: bool, plans: bool = True) -> None:
        """If it never `plans`, the learner is given the subgoals themselves as its goals."""
        self.observed = [key for key in network.in_keys if key != GOAL_KEY]
        super().__init__(self.observed, ["planned"])
        self.network, self.subgoals, self.plans = network, subgoals, plans
        self.planner = Planner(subgoals.model, subgoals.ignored, has_task)
        self.action = subgoals.model.events.spec.action
        self.asked_for: tuple[int, ...] = ()
        self.curiosity: float | None = None
        """In training, the share of episodes that experiment. A trained actor has `None`."""

    def ask_for(self, subgoals: Sequence[int]) -> None:
        self.asked_for = tuple(subgoals)

    def forward(self, step: TensorDict) -> TensorDict:
        is_init = step.get("is_init")[:, 0].clone() | ("had" not in self.per_env)
        had = self.per_env.setdefault("had", nothing_had(len(step)))
        reached = self.notice(step)
        had[is_init] = False
        if self.plays_at_random:
            action = self.action.uniform(len(step), self.generator, step.get(ACTION_MASK, None))
        else:
            action = torch.from_numpy(self._act(step, is_init.numpy(), had.numpy(), reached))
        self.keep_for_notice(step.set("action", action), is_init)
        return step.set("planned", torch.ones_like(is_init))

    def _act(self, step: TensorDict, is_init: np.ndarray, had: np.ndarray, reached: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng(int(torch.randint(2**62, (), generator=self.generator)))
        knowledge, is_training = self.planner.knowledge, self.curiosity is not None
        seen = knowledge.reading.read(self.states_of(step))
        memory = self._remembered(seen, is_init, reached)
        self._draw_requests(memory, is_init, had, rng)
        is_allowed = self.subgoals.model.events.actions.allowed(step.get(ACTION_MASK, None), len(step))
        states = self._situations(memory, seen, had)
        harmlessness = is_allowed * (harmlessness_of(knowledge, states) if self.plans else 1.0)
        tests = is_allowed & ~memory.is_futile & (is_training and self.plans)
        if tests.any():
            tests &= tests_of(knowledge, states) & (rng.random((len(step), 1)) < TESTING)
        running = np.flatnonzero(step.get("is_running", np.ones(len(step)))).tolist()
        proposals = {
            env: self._proposals(memory, env, had[env], harmlessness[env] < 1, rng) for env in running
        }
        memory.action[:] = is_allowed.argmax(1)
        for env, candidates in self._valued(step, seen, proposals).items():
            if tests[env].any():
                memory.action[env] = tests[env].argmax()
                continue
            chosen = best_of(candidates, memory.effort[env], memory.pursuit[env])
            actions = Actions(
                is_allowed[env], knowledge.reading.is_move, memory.is_futile[env], harmlessness[env]
            )
            memory.action[env] = action_for(chosen, actions, EPSILON * is_training, rng)
            if chosen:
                pursuit = memory.pursuit[env] = chosen.proposal.pursuit
                memory.effort[env, pursuit] += (chosen.proposal.chance / 2 + EFFORT_OF_A_STEP) * (
                    pursuit != SEARCHING
                )
        return memory.action.copy()

    def _remembered(self, seen: Seen, is_init: np.ndarray, reached: np.ndarray) -> Memory:
        """The memory, brought up to date with what the last actions have done."""
        knowledge, memory = self.planner.knowledge, Memory.of(self.per_env, seen, self.action.width)
        has_got_on = (memory.entries != seen.entries)[:, knowledge.is_possession].any(1)
        if "was_init" in self.per_env:
            for env, has_changed in enumerate(has_got_on | is_init):
                self.planner.experimenter.note(memory, env, seen.views[env], has_changed)
        has_changed_a_tile, has_moved = memory.follow(knowledge.reading, seen, is_init, knowledge.is_passable)
        has_got_on |= has_changed_a_tile
        memory.under[has_got_on & ~has_moved] = NO_TILE
        memory.effort[:] *= RECOVERY
        memory.effort[:, :PRIZE][reached] = 0
        # A pursuit that is no subgoal has no event to show that it has worked.
        has_worked = has_got_on & (memory.pursuit >= PRIZE)
        memory.effort[has_worked, memory.pursuit[has_worked]] = 0
        return memory

    def _draw_requests(
        self, memory: Memory, is_init: np.ndarray, had: np.ndarray, rng: np.random.Generator
    ) -> None:
        """With no planner, one request follows another."""
        is_over = had[np.arange(len(had)), memory.request] | (memory.age > PATIENCE)
        memory.request[is_over] = NOTHING
        memory.caution[is_init] = rng.random(is_init.sum())
        ids = [id for id in range(len(self.subgoals.model)) if id not in self.subgoals.ignored]
        for env in np.flatnonzero(is_init if self.plans else memory.request == NOTHING).tolist():
            practises = self.curiosity is not None and not self.planner.has_task and rng.random() < REQUESTED
            if ids and (practises or not self.plans):
                memory.request[env] = rng.choice([id for id in ids if not had[env, id]] or ids)
                memory.age[env] = 0

    def _situations(self, memory: Memory, seen: Seen, had: np.ndarray) -> Situations:
        model, around = self.subgoals.model, seen.around()
        heading = self.planner.knowledge.reading.heading(seen, memory.pose[:, 2])
        ahead = np.where(heading == NOWHERE, NO_TILE, around[np.arange(len(had)), heading])
        had_events = np.zeros((len(had), MOST_EVENTS), bool)
        had_events[:, : len(model.events)] = had[:, model.event_ids(np.arange(len(model.events)))]
        return Situations(seen.entries, around, ahead, memory.under, np.packbits(had_events, 1), memory.age)

    def _proposals(
        self, memory: Memory, env: int, had: np.ndarray, is_taken: np.ndarray, rng: np.random.Generator
    ) -> list[Proposal]:
        asked = self.asked_for
        if not asked and memory.request[env] != NOTHING:
            asked = (int(memory.request[env]),)
        if not self.plans:
            return [Proposal(id, 1.0, goal=Goal(subgoal=id)) for id in asked]
        is_curious = bool(memory.caution[env] < (self.curiosity or 0))
        return self.planner.proposals(memory, Moment(env, had, asked, is_curious, is_taken), rng)

    def _valued(
        self, step: TensorDict, seen: Seen, proposals: dict[int, list[Proposal]]
    ) -> dict[int, list[Valued]]:
        """All envs' goals go through the network at once."""
        asked = [(env, each.goal) for env, own in proposals.items() for each in own if each.goal]
        values = iter(self._values(step, seen, asked) if asked else ())
        return {
            env: [Valued(each, next(values) if each.goal else None) for each in own]
            for env, own in proposals.items()
        }

    @torch.no_grad()
    def _values(self, step: TensorDict, seen: Seen, asked: list[tuple[int, Goal]]) -> np.ndarray:
        knowledge, envs = self.planner.knowledge, np.array([env for env, _ in asked])
        seen = seen.rows(envs)
        goals = Goals.of([goal for _, goal in asked], knowledge.reading, seen)
        inputs = {key: step.get(key)[torch.from_numpy(envs)] for key in self.observed}
        inputs[GOAL_KEY] = torch.from_numpy(goals.shown(knowledge.reading, seen, knowledge.is_passable))
        device = self.network.advantage.weight.device
        logits = self.network({key: value.to(device) for key, value in inputs.items()})
        return logits.sigmoid().cpu().numpy()
