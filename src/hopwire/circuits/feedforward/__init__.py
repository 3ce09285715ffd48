"""Circuits of summing amplifiers that compute a trained feed-forward network."""
