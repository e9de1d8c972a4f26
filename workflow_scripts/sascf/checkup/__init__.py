"""Checking and timing the models on one device, with no download and no corpus. `sascf check-gpu` prints it."""
