"""What-if sweeps: one model solved at many settings."""
