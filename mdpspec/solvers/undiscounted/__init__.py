"""What the total and the long-run average share: loops, stopping problems and their proofs."""
