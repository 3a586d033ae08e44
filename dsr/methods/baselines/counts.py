"""`bonus=count`, `observation_count` and `rnd`."""

from dsr.training.novelty import NoveltyBonus


class Novelty(NoveltyBonus):
    """Pays for novelty alone: DS-VIC's Eq. 8 with a salience of 1 everywhere."""
