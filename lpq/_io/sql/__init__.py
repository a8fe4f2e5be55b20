"""`to_sql`. The model answers for one row whose cells are `Node`s, and those become a SELECT.

`arrays.py` is as much of the array API as that takes, `nodes.py` folds what is constant, and
`statement.py` prints what remains.
"""
