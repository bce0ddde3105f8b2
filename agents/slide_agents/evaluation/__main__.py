"""`python -m slide_agents.evaluation` writes the shipped test sets again."""

from slide_agents.protocol.standard import FOLDER, write_sets

write_sets()
print(f"Wrote the test sets to {FOLDER}")
