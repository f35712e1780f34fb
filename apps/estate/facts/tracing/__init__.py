"""Follows payments from the switch to the bank. One payment and ten thousand take the same path: see `tracer`."""
