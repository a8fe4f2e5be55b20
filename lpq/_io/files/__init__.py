"""`save` and `load`, and the file format that docs/format.md describes."""
