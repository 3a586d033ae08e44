"""The config sections of option discovery and InfoBot."""

from typing import Annotated, Literal

from pydantic import Field

from dsr.config.types import Positive, Repeats, Section, Share, Size, Weight, Whole


class OptionSettings(Section):
    horizon: Size
    """Steps for which an option is followed (H)."""
    initial: Annotated[int, Field(ge=2, le=1024)]
    """Options at the curriculum's start."""
    max: Annotated[int, Field(ge=2, le=1024)]
    """Options at its end."""
    threshold: Share
    """The classifier's mean confidence at which options are added."""
    mean: Literal["arithmetic", "geometric"]
    """Which mean that is. The geometric one tests the mean log q."""
    position_bins: bool
    """The classifier reads positions in soft bins, with their displacement. Otherwise, raw."""
    softmax: Literal["active", "all"]
    """The options over which the classifier's softmax runs."""
    classifier_lr: Positive
    """Adam's learning rate for the option classifier."""
    classifier_steps: Repeats
    """Classifier updates for each batch."""


class BottleneckSettings(Section):
    beta: Weight
    """Full weight of the information penalty."""
    start: Whole
    """Steps for which z is deterministic and beta zero."""
    ramp: Whole
    """Steps over which beta then grows."""
    after_empowerment: float | None
    """Also wait for this much empowerment before the ramp."""
