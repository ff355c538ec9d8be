"""Solutions and policies, their files, and what can be done with them."""
