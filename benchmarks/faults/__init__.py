"""Breaks a running installation under load, and checks it against what its clients were told."""
