"""Blind paired comparisons by people: building pairs, keeping ratings, and the statistics."""
