"""Importing TorchRL sets the process's start method. Packages that use it import this first, to undo that."""

import multiprocessing
from importlib import import_module

_chosen = multiprocessing.get_start_method(allow_none=True)
import_module("torchrl")
multiprocessing.set_start_method(_chosen, force=True)
