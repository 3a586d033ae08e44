"""Learnt distances between observations, and their learner."""
