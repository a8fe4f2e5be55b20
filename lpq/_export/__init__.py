"""Models for other programs. An export is recorded by running the model's own array code."""
