"""The machinery that a stage is made of: rollouts, gradient steps and the log."""

from dsr import torchrl_import  # noqa: F401
