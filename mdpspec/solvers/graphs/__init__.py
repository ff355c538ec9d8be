"""What follows from which moves are possible, whatever their probabilities."""
