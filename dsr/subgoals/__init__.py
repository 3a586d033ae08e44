"""Decision-state scores, partitions, pellets and the bonuses made from them."""

from dsr.subgoals.bonus import Bonus
from dsr.subgoals.pellets import Pellets
from dsr.subgoals.salience import DecisionStates, InfoBot, Landmarks, Novelty, RandomEncoder

__all__ = ["Bonus", "DecisionStates", "InfoBot", "Landmarks", "Novelty", "Pellets", "RandomEncoder"]
