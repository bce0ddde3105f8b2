"""Boards as people write them, read into plain tiles. The table of notations is in `text`."""
