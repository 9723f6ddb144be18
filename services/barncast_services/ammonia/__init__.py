"""What the ammonia commands print and write."""
