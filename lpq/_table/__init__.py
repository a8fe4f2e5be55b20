"""From a user's table to the numbers that a model gets, and back."""
