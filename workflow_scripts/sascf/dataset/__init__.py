"""What every dataset shares: splits, rows, shards and the card. Its `tasks` supply the audio."""
