"""Entry points. They import torch late, so that help and mistakes are answered at once."""
