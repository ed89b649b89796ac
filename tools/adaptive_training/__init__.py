"""Made-up maps and sessions for training and testing the adaptive method."""
