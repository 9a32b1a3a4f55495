"""Remaking the project's own files in assets/."""
