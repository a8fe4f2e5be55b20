"""Going through rows in blocks of bounded size: on threads, or as the chunks of a Dask array."""
