"""Training examples: reading, mining and splitting them."""
