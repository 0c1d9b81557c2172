"""The debugger. It runs kept launches again, to step their threads and trace their values."""
