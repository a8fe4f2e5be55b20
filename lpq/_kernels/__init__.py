"""Fused loops for the l_p family. `form`, `spec`, `route` and `cuda` do not load Numba."""
