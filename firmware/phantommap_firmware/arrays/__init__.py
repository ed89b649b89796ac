"""The two kinds of array. Both offer `drive`, `release`, `update` and `check`."""
