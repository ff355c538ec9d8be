"""From terms to arrays: cutting at draws, and the search of the reachable states."""
