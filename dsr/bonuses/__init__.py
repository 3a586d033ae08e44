"""Exploration bonuses: novelty times salience, and pellets."""

from dsr.bonuses.base import Bonus
from dsr.bonuses.pellets import Pellets
from dsr.bonuses.products import DIAYN, DecisionStates, InfoBot, Landmarks, Novelty, RandomEncoder

__all__ = ["DIAYN", "Bonus", "DecisionStates", "InfoBot", "Landmarks", "Novelty", "Pellets", "RandomEncoder"]
