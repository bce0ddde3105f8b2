from .game import Game as Game
from .widget import PuzzleWidget as PuzzleWidget
from .window import play_in_window as play_in_window
