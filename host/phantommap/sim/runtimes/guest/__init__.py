"""The Pico's built-in modules, for the firmware to import. Both Pythons run these files.

`_pico` is the chip: a `runtimes.pico.Pico`, or under Unix MicroPython a pipe to one.
"""
