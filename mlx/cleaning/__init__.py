"""Cleaning a user's data.

``rounds``, ``decisions``, ``changes``, ``sample`` and ``progress`` know rows and labels only. The
suspects file, its page and the edited copy are a layer above, and ``review`` joins the two.
"""
