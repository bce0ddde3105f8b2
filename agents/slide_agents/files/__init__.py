"""The files of agents and runs: their names, their formats, and the guard on them."""
