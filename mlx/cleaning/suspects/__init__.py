"""The suspects file and the page for checking rows: writing them, and reading the decisions."""
