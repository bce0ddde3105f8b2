"""Agents for the sliding-tile puzzle: train, load, search with and score them.

The public names are listed in `__init__.pyi`. Each loads on first use, so that the command line
starts without torch.
"""

import lazy_loader

from slide_agents import migrations

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
migrations.register()
