"""Real replicas and stores under virtual time, a seeded network and a witness."""
