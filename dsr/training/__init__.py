"""What all stages share: their loop, bonuses, PPO and A2C, the transfer stage, and saving."""

from dsr import torchrl_import  # noqa: F401
