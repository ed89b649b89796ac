"""MicroPython firmware for the Raspberry Pi Pico. Importing this package touches no hardware."""

VERSION = "0.1.0"
