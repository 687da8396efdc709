"""How the work runs, never what it computes: cache, progress, threads, memory and files."""
