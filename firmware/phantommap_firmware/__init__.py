"""MicroPython firmware for the Raspberry Pi Pico. Importing this package touches no hardware."""
