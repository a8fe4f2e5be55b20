"""What one fitted model has learned, and why it answers as it does."""
