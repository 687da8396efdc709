"""What the other rows say about the labels of each row, for editors and unknown cells."""
