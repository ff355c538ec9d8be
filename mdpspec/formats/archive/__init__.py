"""A built model as a NumPy `.npz` archive, without pickles."""
