"""`python -m slide_agents.cli`, which is the `slide-puzzle` command."""

from slide_agents.cli import main

raise SystemExit(main())
