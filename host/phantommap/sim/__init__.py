"""Simulated chips, skin and participant, and the runtimes that run the firmware on them."""
