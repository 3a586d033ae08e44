"""Practising subgoals with PPO, where no rule can be read: from pixels, and with continuous actions."""
