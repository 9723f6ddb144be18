"""The replay driver: files in, files out."""
