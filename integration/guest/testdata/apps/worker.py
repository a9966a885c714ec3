"""Keeps one core busy."""

while True:
    pass
