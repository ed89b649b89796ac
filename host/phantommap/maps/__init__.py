"""Geometry in millimetres, label maps and their files, the generator, and metrics."""
