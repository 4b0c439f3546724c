"""The model of a firm. Pure: no I/O, no clock, frozen values."""
