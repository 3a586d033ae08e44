"""Dann et al., "Deriving Subgoals Autonomously to Accelerate Learning in Sparse Reward Domains"."""
