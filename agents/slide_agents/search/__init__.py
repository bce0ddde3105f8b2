"""Playing and searching. Each function takes a policy or a heuristic, never an agent."""
