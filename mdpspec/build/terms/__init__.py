"""The intermediate form: one graph of numeric terms, with equal parts merged."""
