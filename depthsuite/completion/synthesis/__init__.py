"""Training examples made without ground truth."""
