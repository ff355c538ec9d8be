"""Methods that learn from sampled transitions, and the judging of what they learn."""
