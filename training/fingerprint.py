"""Telling whether what a killed run left behind is of the same work."""

import hashlib


def fingerprint(inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:8]
