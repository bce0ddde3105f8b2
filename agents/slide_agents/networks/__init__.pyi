from . import cnn as cnn
from . import local as local
from . import mlp as mlp
from . import patches as patches
from . import relational as relational
from . import view as view
