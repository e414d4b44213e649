"""What the agents store and compute with: Q-table, replay buffer, networks, afterstates."""
