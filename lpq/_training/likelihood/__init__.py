"""Prototypes under a likelihood, at p = 2, with relevances for each class.

There b − Σ λ_j (z_j − w_j)² is a constant + a·z + ½ q·z², with a = 2λw and q = −2λ. `scores` trains
a and q, on which penalties have a meaning. `subtypes` drops the prototypes that do not pay.
`placement` goes back to w and λ, and `gaps` says what a missing cell counts.
`prototypes` puts those two together.
"""
