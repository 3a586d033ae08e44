"""One folder for each method. No method imports another."""

from dsr import torchrl_import  # noqa: F401
