"""The manual's picture of the view: python tests/benchmarks/view_picture.py docs/view.png"""

import sys

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

from slide_agents import load
from slide_env.env import view

SIDE, MOVES = 8, 330


def main(path):
    env = gym.make("SlidePuzzle-v0", size=SIDE, observation="view", scramble_depth="uniform")
    env.reset(seed=3)
    for move in load("any-size-ppo").solve(env.unwrapped.board).moves[:MOVES]:
        observation = env.step(move)[0]
    tiles = np.reshape(env.unwrapped.board.tiles, (SIDE, SIDE))
    ways = np.rint((2 * observation[: 4 * len(view.ARROWS)]) ** 2).reshape(4, -1).T
    arrows = {
        name: np.array([down - up, right - left])
        for name, (up, down, left, right) in zip(view.ARROWS, ways, strict=True)
        if not (up and down)
    }
    is_home = tiles == np.roll(np.arange(SIDE**2), -1).reshape(SIDE, SIDE)
    settled, [blank] = is_home.cumprod(axis=0).cumprod(axis=1), np.argwhere(tiles == 0)

    figure, panels = plt.subplots(1, 3, figsize=(11, 4.1), layout="constrained")
    titles = "The board. Settled tiles are grey.", "Near tiles: the way home", "The wanted tiles"
    for panel, title in zip(panels, titles, strict=True):
        panel.pcolor(settled, cmap="Greys", vmin=0, vmax=3, edgecolors="silver", linewidth=1)
        panel.add_patch(plt.Rectangle(blank[::-1], 1, 1, color="black"))
        panel.set(title=title, aspect="equal", xticks=[], yticks=[], ylim=(SIDE, 0))
    for (row, col), tile in np.ndenumerate(tiles):
        panels[0].text(col + 0.5, row + 0.5, tile or "", ha="center", va="center")

    def draw(panel, start, way, colour, share=1):
        start = start[::-1] + 0.5
        panel.plot(*start, "o", color=colour, markersize=4)
        style = {"arrowstyle": "->", "color": colour, "linewidth": 1.4}
        panel.annotate("", start + share * way[::-1], start, arrowprops=style)

    for (part, *place), way in arrows.items():
        if part == "tile":
            panels[1].add_patch(plt.Rectangle((blank + place)[::-1], 1, 1, alpha=0.15))
            draw(panels[1], blank + place, way, "tab:blue", 0.6 / max(1, np.hypot(*way)))
        if part == "its way":
            draw(panels[2], blank + arrows["to wanted", *place], way, "tab:red")
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    main(sys.argv[1])
