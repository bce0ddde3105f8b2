"""Our networks, one a module. A new module here is a new name for `network=`.

Each has a class `Network(goal, frame, width, hidden, blocks)`, with a bool `reads_pixels`. As a
user's does, it maps int64 `(N, cells)` tiles or uint8 `(N, *frame)` pixels to `(N, 4)` logits and
`(N,)` values. Tiles come under a standard goal, so one network serves all that reduce to it.
"""

NAMES = ("relational", "mlp", "cnn")
