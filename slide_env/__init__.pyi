from . import text as text
from . import wrappers as wrappers
from .arrays import successors as successors
from .board import Board as Board
from .datasets.expert import demonstrations as demonstrations
from .datasets.sampling import sample_boards as sample_boards
from .notation import read_boards as read_boards
from .notation import write_boards as write_boards
from .render.animation import write_gif as write_gif
from .rules import Action as Action
from .scrambling import random_move as random_move
from .scrambling import scramble as scramble
from .solution import Solution as Solution
from .solver import distance as distance
from .solver import solve as solve
from .solver import solve_many as solve_many

__version__: str
