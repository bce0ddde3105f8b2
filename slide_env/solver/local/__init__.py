"""The `local` network with no torch: one small heuristic for boards of every size.

layout.py    which weights a board uses
estimate.py  the network's estimate, and how one move changes it
beam.py      beam search by that estimate
vectors.py   the SIMD operations beneath them
weights.npz  the weights of the shipped agent `any-size`, as integers
"""
