"""From the syntax tree to terms: names, types, and the meaning of each statement."""
