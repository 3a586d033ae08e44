"""When each event works, and what it does: short rules that are fitted to its successes and failures."""
