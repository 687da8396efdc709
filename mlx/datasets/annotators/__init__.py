"""Data with the answers of several annotators: reading it, describing it, and writing items."""
