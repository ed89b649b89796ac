"""Methods that choose questions and learn a map, behind ask and tell. No I/O."""
