"""A broad corpus of networks, in a half to tune on and a half to report."""
