"""Code from elsewhere: host programs, torch extensions and cupyx.jit functions."""
