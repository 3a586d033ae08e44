"""Collection and replay."""

from dsr import torchrl_import  # noqa: F401
