"""Training the small models that read a checkpoint's states."""
