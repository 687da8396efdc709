"""The report's tables, which the page, the terminal and LaTeX all show."""
