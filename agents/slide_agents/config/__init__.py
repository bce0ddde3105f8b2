"""What a run and an agent are made with. Nothing here needs torch."""
