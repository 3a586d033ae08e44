"""The figures of events: their order, one episode, what needs what, and what goes with success."""

from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from dsr.analysis.drawing import wrapped_name
from dsr.analysis.findings import Figures, Findings
from dsr.analysis.subgoal import Found
from dsr.methods.subgoals.events.names import changed_factor
from dsr.methods.subgoals.figures.needs import needs_graph
from dsr.methods.subgoals.figures.pictures import Moment, Sides, sides_of
from dsr.methods.subgoals.model import SubgoalModel

MOST_COLUMNS, MOST_NODES = 8, 32
"""The subgoals in a row of pictures, and in the other figures."""
FEWEST_ON_A_SIDE = 3
"""Success is compared only if this many episodes had an event, and as many did not."""


class Column(NamedTuple):
    subgoal: Found
    moment: Moment | None
    note: str


def figures_of(findings: Findings, model: SubgoalModel) -> Figures:
    painter, figures = _Painter(findings, model), Figures()
    if painter.shown:
        figures |= {"events": painter.in_order, "needs": painter.needs}
    if any(each.moments for each in painter.shown):
        figures["events_of_one_episode"] = painter.one_episode
    outcomes = {
        wrapped_name(each.id, each.name, 40): painter.outcomes(each) for each in painter.shown[:MOST_NODES]
    }
    if compared := {name: counts for name, counts in outcomes.items() if _can_compare(counts)}:
        figures["success"] = partial(success_with_and_without, compared)
    return figures


def _can_compare(outcomes: np.ndarray) -> bool:
    return bool(outcomes.sum(1).min() >= FEWEST_ON_A_SIDE and outcomes.sum(0).min() > 0)


class _Painter:
    def __init__(self, findings: Findings, model: SubgoalModel) -> None:
        self.run, self.episodes, self.events = findings.run, findings.episodes, model.events
        self.shown = findings.found
        self.indices = {
            int(id): index for index, id in enumerate(model.event_ids(np.arange(len(model.events))))
        }
        self._sides: dict[tuple[int | None, int, int], Sides] = {}

    def first_moment(self, subgoal: Found) -> Moment | None:
        """The one that is soonest in its episode, since drawing it means playing up to it."""
        if not subgoal.moments:
            return None
        index, step = min(subgoal.moments, key=lambda moment: moment[1])
        return self.episodes[index], step

    def sides(self, subgoal: Found, moment: Moment | None) -> Sides:
        key = (subgoal.id, moment[0].seed, moment[1]) if moment else (subgoal.id, -1, -1)
        if key not in self._sides:
            assert self.events.watch
            if subgoal.id in self.indices:
                index = self.indices[subgoal.id]
                states, factor = list(self.events.examples[index]), changed_factor(self.events, index)
            else:
                example = {key: value.numpy() for key, value in subgoal.state.items()}
                sides = moment[0].states[moment[1] : moment[1] + 2] if moment else [example, example]
                states, factor = list(map(self.events.present.of, sides)), None
            self._sides[key] = sides_of(self.run, self.events.watch.factors, states, moment, factor)
        return self._sides[key]

    def outcomes(self, subgoal: Found) -> np.ndarray:
        """Numbers of episodes [had it, succeeded], in training and held out."""
        counts = np.zeros((2, 2), np.int64) if subgoal.outcomes is None else subgoal.outcomes.copy()
        had_it = {index for index, _ in subgoal.moments}
        for index, episode in enumerate(self.episodes):
            if episode.success is not None:
                counts[int(index in had_it), int(episode.success)] += 1
        return counts

    def in_order(self) -> Figure:
        """In the order in which successful episodes pass them. One that none passes comes last."""
        successes = {index for index, episode in enumerate(self.episodes) if episode.success}
        counted, columns = successes or set(range(len(self.episodes))), []
        for each in self.shown[:MOST_COLUMNS]:
            firsts = {index: step for index, step in sorted(each.moments, reverse=True) if index in counted}
            time = np.median(
                [(1 + step) / self.episodes[index].length for index, step in firsts.items()] or [2]
            )
            note = f"in {len(firsts)} of {len(counted)}" + (f", {time:.0%} of the way" if firsts else "")
            columns.append((time, Column(each, self.first_moment(each), note)))
        columns.sort(key=lambda column: column[0])
        title = f"Subgoals, in the order in which {'successful ' if successes else ''}episodes pass them"
        return self._sheet([column for _, column in columns], title)

    def one_episode(self) -> Figure:
        """It prefers a successful episode, then one with many different subgoals, then a short one."""
        passed: dict[int, list[Column]] = {}
        for each in self.shown:
            for index, step in each.moments:
                passed.setdefault(index, []).append(
                    Column(each, (self.episodes[index], step), f"step {step + 1}")
                )

        def merit(index: int) -> tuple[bool, int, int]:
            different = len({column.subgoal.id for column in passed[index]})
            return bool(self.episodes[index].success), different, -self.episodes[index].length

        best = max(passed, key=merit)
        columns = sorted(passed[best], key=lambda column: column.moment[1] if column.moment else 0)
        title = f"One {'successful ' if self.episodes[best].success else ''}episode"
        return self._sheet(columns[:MOST_COLUMNS], title)

    def needs(self) -> Figure:
        events, places = (
            [each for each in self.shown if each.is_step == is_event] for is_event in (True, False)
        )
        shown = events[: MOST_NODES - len(places)] + places
        return needs_graph(shown)

    def _sheet(self, columns: list[Column], title: str) -> Figure:
        sides = [self.sides(column.subgoal, column.moment) for column in columns]
        rows = ["where", "before", "after"][0 if any(each.frames for each in sides) else 1 :]
        height = 7.3 if len(rows) == 3 else 3.2
        figure = Figure((max(2.2 * len(columns), 6), height), layout="constrained")
        figure.suptitle(title)
        panels = figure.subplots(len(rows), len(columns), squeeze=False)
        for axes, (subgoal, _, note), each in zip(panels.T, columns, sides, strict=True):
            heading = wrapped_name(subgoal.id, subgoal.name, 26)
            axes[0].set_title(f"{heading}\n{note}", fontsize=9, parse_math=False)
            axes[0].set(xticks=[], yticks=[])
            each.show(list(axes[-2:]))
            if each.frames:
                left, top, *size = each.close_up()
                axes[0].imshow(each.frames[0])
                axes[0].add_patch(Rectangle((left, top), *size, fill=False, edgecolor="#ff00c8", linewidth=2))
        for axes, label in zip(panels[:, 0], rows, strict=True):
            axes.set_ylabel(label)
        return figure


def success_with_and_without(outcomes: dict[str, np.ndarray]) -> Figure:
    """`outcomes` holds each subgoal's numbers of episodes [had it, succeeded]."""
    episodes = np.array([counts.sum(1) for counts in outcomes.values()])
    rates = np.array([counts[:, 1] for counts in outcomes.values()]) / episodes
    figure = Figure((8, 1.4 + 0.5 * len(outcomes)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(outcomes))
    for had_it, (label, colour) in enumerate([("without it", "#b0b0b0"), ("with it", "#1f77b4")]):
        bars = axes.barh(rows + 0.19 - 0.38 * had_it, rates[:, had_it], 0.38, color=colour, label=label)
        notes = [
            f"{rate:.0%} of {count:,}"
            for rate, count in zip(rates[:, had_it], episodes[:, had_it], strict=True)
        ]
        axes.bar_label(bars, notes, padding=3, fontsize=8)
    axes.set_yticks(rows, list(outcomes), parse_math=False, fontsize=9)
    axes.set(
        xlim=(0, 1.3 * rates.max()), ylim=(len(rows) - 0.5, -0.5), xlabel="share of episodes that succeed"
    )
    axes.set_xticks([tick for tick in axes.get_xticks() if tick <= min(1, 1.3 * rates.max())])
    figure.suptitle("Success with and without each subgoal")
    figure.legend(loc="outside lower center", ncols=2, reverse=True, frameon=False)
    return figure
