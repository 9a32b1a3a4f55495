"""`pcmi-train evaluate`: the figures of a checkpoint, and their report."""
