"""Commands: parse, call, print. Heavy imports wait inside each command."""
