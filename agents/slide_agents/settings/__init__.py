"""The options of `train`, and the recipes that complete them. Nothing here loads torch."""
