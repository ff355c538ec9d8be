"""The shape of a model: its axes, a slice along them, and whether that is a grid."""
