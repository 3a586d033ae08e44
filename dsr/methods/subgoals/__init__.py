"""Our own method: events and places, found from observations alone."""
