"""The fast path, for Llama-like models."""
