"""Collection and replay."""
