"""Compiles PTX to the CPU's own vector code, for launches that are too large to interpret."""
