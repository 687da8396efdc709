"""The result folder: its stored jobs, its tables, and their export."""
