"""The figures of events and places."""
