"""From a config to finished jobs."""
