"""The language model: its checkpoint, its prompts, and the engine that runs it on token ids."""
