"""Doing what is asked: a planner chains the rules, and a learner reaches their conditions."""
