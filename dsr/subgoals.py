"""The public names of the bonuses, and of the subgoals that a bonus can report."""

from dsr.analysis.subgoal import Found
from dsr.methods.baselines.counts import Novelty
from dsr.methods.baselines.etd import ETD
from dsr.methods.baselines.icm import ICM
from dsr.methods.decision_states.bonuses import DIAYN, DecisionStates, InfoBot, Landmarks, RandomEncoder
from dsr.methods.pellets.bonus import Pellets
from dsr.methods.subgoals.bonus import Subgoals
from dsr.training.bonus import Bonus

__all__ = [
    "DIAYN",
    "ETD",
    "ICM",
    "Bonus",
    "DecisionStates",
    "Found",
    "InfoBot",
    "Landmarks",
    "Novelty",
    "Pellets",
    "RandomEncoder",
    "Subgoals",
]
