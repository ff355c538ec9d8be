"""The long-run average reward."""
