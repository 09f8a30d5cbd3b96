"""Rows in; a predictor and held-out probabilities out."""
