"""The timing model: what a launch would take on a card, from a sample of its blocks."""
