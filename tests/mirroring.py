import numpy as np

from slide_env.rules import goal_tiles


def mirror_tables(shape):
    """`(cells, names)`, where `names[tiles[..., cells]]` is the board flipped on its diagonal.

    The flipped board is `cols x rows` and as far from its goal. Each action `a` becomes `a ^ 2`.
    """
    cells = np.arange(shape[0] * shape[1]).reshape(shape).T.ravel()
    names = np.zeros(len(cells), np.uint8)
    names[goal_tiles(shape)[cells]] = goal_tiles(shape[::-1])
    return cells, names
