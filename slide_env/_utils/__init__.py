"""Plumbing that both packages share. Nothing here knows of the puzzle."""
