"""What is measured in each one-second block of audio."""
