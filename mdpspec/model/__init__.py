"""The arrays that every solver reads, and their validation."""
