"""What may be done to a wearer, whatever the host asks for."""
