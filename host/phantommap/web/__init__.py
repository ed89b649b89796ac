"""The session in a browser: one more `Person`, with no procedure or rule of its own."""
