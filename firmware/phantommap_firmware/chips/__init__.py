"""One class per chip. Each is given its bus and pins."""
