"""A new kind of subgoal, with its bonus and its figure, takes this one file."""

import pytest
from helpers import CORRIDOR, fit, tiny
from matplotlib.figure import Figure

import dsr
from dsr.subgoals import Bonus, Found


class Milestones(Bonus):
    """Every second cell of the corridor is a subgoal."""

    def forward(self, batch):
        cell = batch["next", "vector"][..., 0]
        return self.scale * ((cell % 2 == 0) & (cell > 0))

    def salience_of(self, episode):
        return self(episode)[0] / self.scale

    def found(self, held_out):
        found = {}
        for episode in held_out():
            for state in episode["next"][0][self.salience_of(episode) > 0]:
                cell = int(state["vector"])
                found.setdefault(cell, Found("milestone", dict(state), score=1 / cell, visits=0)).visits += 1
        return [found[cell] for cell in sorted(found)]

    def figures(self, findings):
        def bars():
            figure = Figure()
            figure.add_subplot().bar(range(len(findings.found)), [each.visits for each in findings.found])
            return figure

        return super().figures(findings) | {"milestones": bars}


@pytest.mark.draws
def test_it_is_paid_listed_mapped_drawn_and_reported(tmp_path):
    words = "bonus=none bonus._target_=test_toy_subgoal.Milestones bonus.scale=0.1 steps=256 eval_episodes=8"
    assert fit(tiny("goal_transfer", words, CORRIDOR), tmp_path).latest["episode_bonus"] > 0
    first = dsr.load(tmp_path, trust=True).subgoals()[0]
    assert (first.kind, first.observation.tolist(), first.position.tolist()) == ("milestone", [2], [2])
    assert {"map.png", "milestones.png"} <= {path.name for path in (tmp_path / "figures").iterdir()}
    assert "Subgoals: milestones" in (tmp_path / "report.html").read_text()
