"""The scikit-learn classes. Each is a docstring, its fields, and the plan that those stand for."""
