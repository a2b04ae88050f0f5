"""Gerede: a shared memory for teams of agents."""
