"""The cleaned copy of the user's file or data frame."""
