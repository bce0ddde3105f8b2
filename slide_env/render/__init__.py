"""Boards as frames, pixel observations, HTML and animations. Each module loads on first use."""
