"""Finger forces, in millinewtons from the thumb, and the supply."""
