"""The text of every survey and plan. Their jobs write it, and `foresight` compares it with what is there."""
