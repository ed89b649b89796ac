"""The adaptive method: a chance for every finger at every cell, and the best next question."""
