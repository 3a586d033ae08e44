"""Exploration bonuses: subgoals, novelty times salience, pellets, and ETD."""

from dsr.bonuses.base import Bonus
from dsr.bonuses.pellets import Pellets
from dsr.bonuses.products import DIAYN, DecisionStates, InfoBot, Landmarks, Novelty, RandomEncoder
from dsr.bonuses.subgoals import Subgoals
from dsr.bonuses.temporal import ETD

__all__ = [
    "DIAYN",
    "ETD",
    "Bonus",
    "DecisionStates",
    "InfoBot",
    "Landmarks",
    "Novelty",
    "Pellets",
    "RandomEncoder",
    "Subgoals",
]
