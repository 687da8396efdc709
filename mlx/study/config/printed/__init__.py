"""A table as a paper prints it, pasted as delimited text, Markdown or LaTeX."""
