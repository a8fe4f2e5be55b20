"""How an estimator settles its own model, on held-out rows of a sample.

A `Contest` compares two candidates. `moves` says, as data, which to compare. `functions`, `margins`
and `counts` are the kinds of candidate. `classes` and `quantities` hold the searches of
`Classifier` and `Regressor`, and complete their winners.
"""
