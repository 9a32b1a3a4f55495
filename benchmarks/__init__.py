"""Measurements for docs/. Run them from the repository's root, on a quiet machine."""
