"""The ways by which a data frame comes back from a file or from another library."""

import io

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet


def through_csv(frame, **options):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)), **options)


def _parquet(frame):
    frame.to_parquet(file := io.BytesIO(), index=False, row_group_size=7)
    return io.BytesIO(file.getvalue())


def _csv(frame):
    return io.BytesIO(frame.to_csv(index=False).encode())


TRIPS = {
    "csv": through_csv,
    "csv as text": lambda frame: through_csv(frame, dtype=str),
    "csv in nullable dtypes": lambda frame: through_csv(frame, dtype_backend="numpy_nullable"),
    "csv in polars": lambda frame: pl.read_csv(_csv(frame), infer_schema_length=None),
    "csv in arrow": lambda frame: pyarrow.csv.read_csv(_csv(frame)),
    "parquet": lambda frame: pd.read_parquet(_parquet(frame)),
    "parquet in arrow dtypes": lambda frame: pd.read_parquet(
        _parquet(frame), dtype_backend="pyarrow"
    ),
    "parquet in arrow": lambda frame: pyarrow.parquet.read_table(_parquet(frame)),
    "parquet in polars": lambda frame: pl.read_parquet(_parquet(frame)),
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
}
