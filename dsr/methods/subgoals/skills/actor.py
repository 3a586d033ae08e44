"""The actor of the planner: it weighs the proposals, and lets the learner take the agent to their goals."""

import math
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
from dsr.methods.subgoals.skills.goals import MOST_TILES, NOTHING, PRIZE, Goals
from dsr.methods.subgoals.skills.memory import SEARCHING, Memory
from dsr.methods.subgoals.skills.network import GOAL_KEY, GoalQNet
from dsr.methods.subgoals.skills.planner import Moment, Planner
from dsr.methods.subgoals.skills.proposals import WAIT, Goal, Proposal
from dsr.methods.subgoals.tracker import nothing_had

GAMMA = 0.92
"""A value is read as a number of steps, as if it were this to that power."""
ADVICE = 0.3
"""The learner overrules a route only if it values another step this much more, as when the route is deadly."""
TEMPERATURE, EPSILON = 0.02, 0.05
"""It acts by a softmax at this share of the best value. In training, this share of its own steps are random."""
SIDE_EFFECT = 0.5
"""Factor on the value of an action that would set off some other event."""
LOYALTY = 1.5
"""Factor on the weight of what it has been pursuing, so that noisy values do not make it waver."""
EFFORT_OF_A_STEP, RECOVERY = 1 / 50, 0.995
TESTING = 0.5
"""In training, the chance of testing a doubtful condition where that can be done at once."""
REQUESTED, PATIENCE = 0.25, 150
"""In training, this share of episodes begin with a request, which lasts at most so many steps. Only a request
shows whether a rule's conditions are enough, since otherwise much else gets done first."""


class PlanningActor(NoticingActor):
    def __init__(self, network: GoalQNet, subgoals: Subgoals, has_task: bool, plans: bool = True) -> None:
        """If it never `plans`, the learner is given the subgoals themselves as its goals."""
        self.observed = [key for key in network.in_keys if key != GOAL_KEY]
        super().__init__(self.observed, ["planned"])
        self.network, self.subgoals, self.plans = network, subgoals, plans
        self.planner = Planner(subgoals.model, subgoals.ignored, has_task)
        self.action = subgoals.model.events.spec.action
        self.asked_for: tuple[int, ...] = ()
        self.curiosity: float | None = None
        """In training, the share of episodes that experiment."""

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
        rng = np.random.default_rng(torch.randint(2**62, (), generator=self.generator).item())
        seen = self.planner.knowledge.reading.read(self.states_of(step))
        memory = self._remembered(seen, is_init, had, rng)
        memory.effort[:, :PRIZE][reached] = 0
        allowed = self.subgoals.model.events.actions.allowed(step.get(ACTION_MASK, None), len(step))
        states = self._situations(memory, seen, had)
        effects = self._side_effects(states) * allowed
        tests = allowed & ~memory.is_futile & (self.curiosity is not None and self.plans)
        if tests.any():
            tests &= self._tests(states) & (rng.random((len(step), 1)) < TESTING)
        running = np.flatnonzero(step.get("is_running", np.ones(len(step)))).tolist()
        proposals = {env: self._proposals(memory, env, had[env], effects[env] < 1, rng) for env in running}
        values = self._values(step, seen, proposals)
        actions = allowed.argmax(1)
        for env in running:
            if tests[env].any():
                actions[env] = tests[env].argmax()
                continue
            proposal, own = self._best(memory, env, proposals[env], values[env])
            actions[env] = self._action(
                proposal,
                own if own is None else own * np.where(memory.is_futile[env], SIDE_EFFECT, 1),
                effects[env],
                allowed[env],
                rng,
            )
            if proposal:
                memory.pursuit[env] = proposal.pursuit
                spent = proposal.chance / 2 + EFFORT_OF_A_STEP
                memory.effort[env, proposal.pursuit] += spent * (proposal.pursuit != SEARCHING)
        memory.action[:] = actions
        return actions

    def _remembered(
        self, seen: Seen, is_init: np.ndarray, had: np.ndarray, rng: np.random.Generator
    ) -> Memory:
        knowledge, memory = self.planner.knowledge, Memory.of(self.per_env, seen, self.action.width)
        has_got_on = (memory.entries != seen.entries)[:, knowledge.is_possession].any(1)
        for env in range(len(had)) if self.per_env.get("was_init") is not None else ():
            self.planner.experimenter.note(memory, env, has_got_on[env] or is_init[env])
        has_changed, has_moved = memory.follow(knowledge.reading, seen, is_init, knowledge.is_passable)
        has_got_on |= has_changed
        memory.under[has_got_on & ~has_moved] = NO_TILE
        memory.effort[:] *= RECOVERY
        has_got_on &= memory.pursuit >= PRIZE
        memory.effort[has_got_on, memory.pursuit[has_got_on]] = 0
        is_over = had[np.arange(len(had)), memory.request] | (memory.age > PATIENCE)
        memory.request[is_over] = NOTHING
        ids = [id for id in range(len(self.subgoals.model)) if id not in self.subgoals.ignored]
        memory.caution[is_init] = rng.random(is_init.sum())
        for env in np.flatnonzero(is_init if self.plans else memory.request == NOTHING):
            practises = self.curiosity is not None and not self.planner.has_task and rng.random() < REQUESTED
            if ids and (practises or not self.plans):
                memory.request[env], memory.age[env] = (
                    rng.choice([id for id in ids if not had[env, id]] or ids),
                    0,
                )
        return memory

    def _situations(self, memory: Memory, seen: Seen, had: np.ndarray) -> Situations:
        model, around = self.subgoals.model, seen.around()
        heading = self.planner.knowledge.reading.heading(seen, memory.pose[:, 2])
        ahead = np.where(heading == NOWHERE, NO_TILE, around[np.arange(len(had)), heading])
        had_events = np.zeros((len(had), MOST_EVENTS), bool)
        had_events[:, : len(model.events)] = had[:, model.event_ids(np.arange(len(model.events)))]
        return Situations(seen.entries, around, ahead, memory.under, np.packbits(had_events, 1), memory.age)

    def _side_effects(self, states: Situations) -> np.ndarray:
        """A factor for each env and action: less than 1 if a rule says that it does something, 0 if it ends."""
        knowledge, factors = self.planner.knowledge, np.ones((len(states.time), self.action.width))
        for rule in knowledge.deeds if self.plans else ():
            factors[rule.holds(states), rule.action] *= 0 if rule.ends_episode else SIDE_EFFECT
        if (body := knowledge.reading.body) and self.plans:
            steps = body.motion_table[:, 1]
            factors[np.isin(states.around[:, steps], knowledge.ground.endings) & (steps != NOWHERE)] = 0
        return factors

    def _tests(self, states: Situations) -> np.ndarray:
        """The actions whose rule lacks only a doubtful condition. One that is never lacked would stay for good."""
        tests = np.zeros((len(states.time), self.action.width), bool)
        for rule in (
            rule for rule in self.planner.knowledge.deeds if rule.doubtful and not rule.ends_episode
        ):
            unmet = ~np.array([condition.holds(states) for condition in rule.conditions])
            tests[:, rule.action] |= (unmet.sum(0) == 1) & unmet[rule.doubtful].any(0)
        return tests

    def _proposals(
        self, memory: Memory, env: int, had: np.ndarray, is_taken: np.ndarray, rng: np.random.Generator
    ) -> list[Proposal]:
        asked = self.asked_for or (int(memory.request[env]),) * int(memory.request[env] != NOTHING)
        if self.plans:
            return self.planner.proposals(
                memory,
                Moment(env, had, asked, bool(memory.caution[env] < (self.curiosity or 0)), is_taken),
                rng,
            )
        return [Proposal(id, 1.0, None, None, Goal(subgoal=id)) for id in asked]

    def _values(
        self, step: TensorDict, seen: Seen, proposals: dict[int, list[Proposal]]
    ) -> dict[int, list[np.ndarray | None]]:
        """For each proposal that has a goal, the learner's value of each action."""
        knowledge = self.planner.knowledge
        asked = [
            (env, index, each.goal)
            for env in proposals
            for index, each in enumerate(proposals[env])
            if each.goal
        ]
        values: dict[int, list[np.ndarray | None]] = {env: [None] * len(proposals[env]) for env in proposals}
        if not asked:
            return values
        envs, goals = np.array([env for env, _, _ in asked]), Goals.blank(len(asked), knowledge.reading)
        for row, (env, _, goal) in enumerate(asked):
            goals.subgoal[row] = NOTHING if goal.subgoal is None else goal.subgoal
            goals.tiles[row, : len(goal.tiles)] = goal.tiles[:MOST_TILES]
            for condition in goal.place:
                low, high = condition.low, condition.high
                if condition.values:
                    low = high = min(
                        condition.values, key=lambda each: abs(each - seen.entries[env, condition.entry])
                    )
                axis = knowledge.reading.coordinates.searchsorted(condition.entry)
                goals.low[row, axis], goals.high[row, axis] = low, high
        device = self.network.advantage.weight.device
        inputs = {key: step.get(key)[torch.from_numpy(envs)] for key in self.observed}
        inputs[GOAL_KEY] = torch.from_numpy(
            goals.shown(knowledge.reading, seen.rows(envs), knowledge.is_passable)
        )
        q = (
            self.network({key: value.to(device) for key, value in inputs.items()})
            .sigmoid()
            .detach()
            .cpu()
            .numpy()
        )
        for (env, index, _), row in zip(asked, q, strict=True):
            values[env][index] = row
        return values

    def _best(
        self, memory: Memory, env: int, proposals: list[Proposal], values: list[np.ndarray | None]
    ) -> tuple[Proposal | None, np.ndarray | None]:
        def score(pair: tuple[Proposal, np.ndarray | None]) -> float:
            proposal, own = pair
            weight = proposal.weight / (1 + memory.effort[env, proposal.pursuit] ** 2)
            if proposal.steps is not None:
                return (1 + proposal.steps) / weight
            assert own is not None
            steps = 2 + math.log(max(own.max(), 1e-6), GAMMA)
            return steps / (weight * (LOYALTY if proposal.pursuit == memory.pursuit[env] else 1))

        return min(zip(proposals, values, strict=True), key=score, default=(None, None))

    def _action(
        self,
        proposal: Proposal | None,
        values: np.ndarray | None,
        effects: np.ndarray,
        allowed: np.ndarray,
        rng: np.random.Generator,
    ) -> int:
        is_move = self.planner.knowledge.reading.is_move
        advised = proposal.action if proposal else None
        if advised is not None and advised != WAIT and allowed[advised]:
            if values is None:
                return advised
            is_advised = np.arange(len(allowed)) == advised
            return int((values * is_move * effects * ~is_advised + (values + ADVICE) * is_advised).argmax())
        is_random = values is None or (self.curiosity is not None and rng.random() < EPSILON)
        if is_random:
            choices = [(effects == 1) & (is_move != (advised == WAIT)), effects == 1, effects > 0, allowed]
            choices = choices[1:] if values is not None else choices
            return int(rng.choice(np.flatnonzero(next(each for each in choices if each.any()))))
        assert values is not None and proposal and proposal.goal
        if proposal.goal.subgoal is None:
            values = values * effects * np.where(is_move, 1, GAMMA)
        logits = values / (TEMPERATURE * max(values.max(), 1e-9)) + rng.gumbel(size=len(values))
        return int(np.where(allowed, logits, -np.inf).argmax())
