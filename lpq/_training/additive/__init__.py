"""Training the model of `_model/additive.py` under a likelihood.

`term` takes the term from a dissimilarity, `layout` holds what follows from the rows, `objective`
gives the loss and its gradient, `steps` follows that with proximal Adam, and `stages` starts, thins
out and ends the prototypes. `ridge` fits the same model with straight lines alone.
"""
