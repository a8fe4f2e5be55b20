"""The fused route on CuPy: CUDA sources, which CuPy compiles at run time, and their launches."""
