"""Three ways to run the unchanged firmware on the same bench."""
