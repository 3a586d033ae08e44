"""Evaluation, statistics, figures and the report."""
