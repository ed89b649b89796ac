"""The parts around the microcontroller, at register level."""
