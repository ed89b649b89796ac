"""The journal, and the procedures that are run with a person."""
