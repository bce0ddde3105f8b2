"""The puzzle as a task for language models: a prompt, a verifier, and play in turns."""

from slide_env.text.prompts import prompt
from slide_env.text.scoring import Verdict, verify
from slide_env.text.turns import TextPlay

__all__ = ["TextPlay", "Verdict", "prompt", "verify"]
