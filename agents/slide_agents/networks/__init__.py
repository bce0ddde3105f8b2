"""Our networks, one a module. List a new module in `NAMES`, and `network=` takes its name.

Each has a class `Network(goal, frame, width, hidden, blocks)` that says what it `reads`: int64
`(N, cells)` tiles, or `(N, *frame)` pixels or views. It returns `(N, 4)` logits and `(N,)` values.
Boards are turned to a standard goal first, so one network serves every goal that turns to that one.
"""

NAMES = ("relational", "mlp", "cnn", "patches", "local", "view")
ANY_SIZE = ("local", "view")
"""Those whose weights fit every size."""


def is_compiled(network: object, algo: str) -> bool:
    """Whether kernels train the network, give its estimates and run its beam search."""
    return network == "local" and algo == "vi"
