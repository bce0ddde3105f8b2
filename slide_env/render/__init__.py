"""Boards as frames, pixel observations and animations. Each module loads on first use."""

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 4
