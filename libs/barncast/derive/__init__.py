"""What can be computed from what sensors measure."""
