"""Estimates the time of a function that launches kernels and calls torch."""
