"""Reading Excel workbooks, and writing edited copies of them."""
