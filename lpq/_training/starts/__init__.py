"""Where the prototypes and the metric of a named learner begin."""
