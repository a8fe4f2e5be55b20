"""From a plan and data to a fitted model. `reading.read` and `fit.train` are the ways in."""
