"""Play where each board is cut from a picture of its own."""

from collections.abc import Callable
from functools import partial
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from slide_agents.search.greedy import Attempts, play_out
from slide_env.env.config import EnvConfig
from slide_env.rules import Tiles

if TYPE_CHECKING:
    from slide_agents.agent import Agent

_BYTES_AT_ONCE = 1 << 23  # of frames
_CARDS_AT_ONCE = 1024
_Pictures = NDArray[np.intp]


def dealer(pictures: int, seed: int) -> Callable[[int], _Pictures]:
    """Gives the next boards' pictures. Each is dealt once before any is dealt again."""
    rng = np.random.default_rng(seed)
    packs = np.tile(np.arange(pictures), (max(1, _CARDS_AT_ONCE // pictures), 1))
    deck = chain.from_iterable(rng.permuted(each, axis=1).flat for each in repeat(packs))
    return lambda boards: np.fromiter(deck, np.intp, boards)


def play_greedily(agent: "Agent", config: EnvConfig, tiles: Tiles, pictures: _Pictures) -> Attempts:
    """`Agent.play`, with the pictures of `config`."""

    def choose(tiles: Tiles, last: Any, masks: NDArray[np.bool_], shown: _Pictures) -> Any:
        logits = _predict(agent, config, tiles, shown)[0]
        return agent._masked(logits, masks).argmax(dim=1).cpu().numpy()

    return play_out(choose, tiles, config, deterministic=True, pictures=pictures)


def search(
    agent: "Agent", config: EnvConfig, width: int, tiles: Tiles, pictures: _Pictures
) -> Attempts:
    """The same with a beam, for one picture at a time: a heuristic is given only tiles."""
    from slide_agents.search.beam import search_many

    def estimate(picture: int, tiles: Tiles) -> Any:
        values = _predict(agent, config, tiles, np.full(len(tiles), picture))[1]
        return agent._moves_to_go(values, agent._tensor(tiles)).cpu().numpy()

    groups = {one: np.flatnonzero(pictures == one) for one in np.unique(pictures).tolist()}
    parts = [
        search_many(tiles[rows], config.goal, partial(estimate, one), width, config.max_steps)
        for one, rows in groups.items()
    ]
    order = np.concatenate(list(groups.values())).argsort()
    longest = max(part.moves.shape[1] for part in parts)
    moves = [np.pad(part.moves, ((0, 0), (0, longest - part.moves.shape[1]))) for part in parts]
    lengths, solved, looped, nodes = (
        np.concatenate([getattr(part, name) for part in parts])[order]
        for name in ("lengths", "solved", "looped", "nodes")
    )
    return Attempts(np.concatenate(moves)[order], lengths, solved, looped, nodes, config.goal)


def _predict(agent: "Agent", config: EnvConfig, tiles: Tiles, pictures: _Pictures) -> Any:
    import torch

    network, step = agent._actor_critic.eval(), max(1, _BYTES_AT_ONCE // config.observer.bytes_each)
    spans = (slice(at, at + step) for at in range(0, len(tiles), step))
    frames = (config.observer.many(tiles[span], pictures[span]) for span in spans)
    with torch.no_grad():
        parts = [network.predict(agent._tensor(each)) for each in frames]
    logits, values = (torch.cat(outputs) for outputs in zip(*parts, strict=True))
    network.require_finite(logits=logits, values=values)
    return logits, values
