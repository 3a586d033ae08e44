"""Typed settings, and their composition from YAML and overrides."""
