"""Framing, the message table and the stored profile. No I/O; both Pythons import it."""
