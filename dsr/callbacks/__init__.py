"""Schedules, checkpoints and the progress bar."""
