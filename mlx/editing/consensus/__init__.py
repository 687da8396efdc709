"""Labels from the answers of several annotators. docs/reference/consensus.md has the method."""
