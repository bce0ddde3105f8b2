"""`slide-puzzle boards`, from a checkout."""

import sys

from slide_agents.cli import main

if __name__ == "__main__":
    sys.exit(main(["boards", *sys.argv[1:]]))
