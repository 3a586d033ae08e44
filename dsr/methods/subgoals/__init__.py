"""Our own method, in four parts: events, novelty, places and skills."""
