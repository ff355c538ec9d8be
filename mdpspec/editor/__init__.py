"""Language server, highlighting and notebooks."""
