"""How well a model does on rows that it has not seen, and which of its findings hold."""
