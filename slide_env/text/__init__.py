"""The puzzle as a task for language models: a prompt, a verifier, and play in turns."""

from slide_env.text.task import TextPlay, Verdict, prompt, verify

__all__ = ["TextPlay", "Verdict", "prompt", "verify"]
