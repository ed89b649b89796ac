"""The two kinds of array, and the rules between a socket's levels and its drivers.

Both kinds offer `drive`, `release`, `jobs`, `follow_levels`, `check` and `rest_needed_ms`.
"""
