"""Objects under continuous actions: entries that rest, and move together when a condition holds."""
