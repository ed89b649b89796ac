"""One class per chip. Each is given its bus and pins. A socket's are all `driver.Driver`s."""
