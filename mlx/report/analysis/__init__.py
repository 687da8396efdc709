"""Summaries of a study's results, and tests of significance."""
