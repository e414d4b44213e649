"""What the agents keep their experience in: the Q-table and the replay buffer."""
