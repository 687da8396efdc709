"""Validation inside the training rows: held-out scores, the cuts they give, and shared fits."""
