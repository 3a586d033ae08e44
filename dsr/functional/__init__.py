"""The papers' equations as pure tensor functions."""

from dsr import torchrl_import  # noqa: F401
