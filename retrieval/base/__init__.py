"""The plumbing that all three packages use."""
