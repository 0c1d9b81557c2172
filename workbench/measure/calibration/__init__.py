"""Measures a real GPU's rates and latencies, for the timing model."""
