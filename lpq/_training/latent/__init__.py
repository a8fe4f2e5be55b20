"""The latent class model of `Clusterer`, trained in NumPy on the lines of a lookup table.

    p(x) = Σ_k share_k · Π_j p_kj(x_j),    p_kj(x) ∝ base_j(x) · exp(−λ_kj · term(u_j(x), w_kj))

The base of a column is any distribution with one mode, so skew needs no second cluster. Cluster k
draws it toward its centre w_kj with the relevance λ_kj. Each p_kj adds up to 1, so a relevance
gains nothing by shrinking. A column that tells no clusters apart keeps its base in all of them.
"""
