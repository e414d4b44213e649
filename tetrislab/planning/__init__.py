"""The exact optimum and the exact value of a policy, for games small enough to list."""
