"""Sets of boards and expert play, for tests, imitation learning and offline RL."""
