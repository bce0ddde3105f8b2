from .entries import MAX_BOARDS as MAX_BOARDS
from .listing import Listing as Listing
from .listing import one_line as one_line
from .listing import parse_listing as parse_listing
from .listing import read_boards as read_boards
from .listing import read_listing as read_listing
from .listing import write_boards as write_boards
from .text import MAX_BYTES as MAX_BYTES
