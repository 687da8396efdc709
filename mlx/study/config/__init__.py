"""From a YAML file to checked settings and method specs."""
