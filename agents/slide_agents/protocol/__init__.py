"""What a score is a score of: the boards, the standard sets, and the conditions of play."""
