"""One file for each stage: its LightningModule, and everything else that is particular to it."""

from dsr import torchrl_import  # noqa: F401
