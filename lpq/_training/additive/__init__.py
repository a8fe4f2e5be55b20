"""Training the model of `_model/additive.py` under a likelihood.

`term` takes the term from a dissimilarity, `columns` picks the columns and their knots, and
`layout` holds what follows from the rows. `objective` gives the loss and its gradient, `steps`
follows that with proximal Adam, and `stages` starts, thins out and ends the prototypes.
`polish` goes on over chunks. `ridge` solves for curves alone.
`digest`, `trends` and `noise` complete a model.
"""
