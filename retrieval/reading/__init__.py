"""From users' files to facts."""
