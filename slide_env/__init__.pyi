from . import text as text
from . import wrappers as wrappers
from .board import Board as Board
from .demonstrating import demonstrations as demonstrations
from .expanding import successors as successors
from .notation import read_boards as read_boards
from .notation import write_boards as write_boards
from .render.animation import write_gif as write_gif
from .rules import Action as Action
from .sampling import sample_boards as sample_boards
from .scrambling import random_move as random_move
from .scrambling import scramble as scramble
from .solution import Solution as Solution
from .solver import distance as distance
from .solver import solve as solve
from .solver import solve_many as solve_many

__version__: str
