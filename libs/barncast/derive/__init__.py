"""What animals feel, from what sensors measure."""
