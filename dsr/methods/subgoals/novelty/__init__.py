"""Control features, and what counts as a new state."""
