"""Asking a policy for subgoals, and practising them."""
