"""Fitted models: frozen values that predict. They know nothing of training or of scikit-learn."""
