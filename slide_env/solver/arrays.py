"""`pack` lives in `tables.py`."""

from slide_env.solver.tables import pack

__all__ = ["pack"]
