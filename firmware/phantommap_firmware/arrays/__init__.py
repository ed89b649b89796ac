"""The two kinds of array, and the rules between a socket's levels and its drivers.

Both kinds offer `drive`, `release`, `update`, `check` and `rest_needed_ms`.
"""
