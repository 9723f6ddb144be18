"""What an installation has stored, and adding to it from files."""
