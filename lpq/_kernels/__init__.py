"""Fused loops for the l_p family. `form`, `recipe`, `route` and `cuda` do not load Numba."""
