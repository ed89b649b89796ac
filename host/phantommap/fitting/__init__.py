"""From a map to actuators: layouts, assignment and socket shift."""
