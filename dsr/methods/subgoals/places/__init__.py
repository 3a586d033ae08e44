"""Places: the bottlenecks of a world that stays the same."""
