"""The parts of `make faults`."""
