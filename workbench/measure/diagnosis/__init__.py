"""Traces the first wrong element of a result to a line, and says what went wrong there."""
