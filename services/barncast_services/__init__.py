"""The drivers, services and command line that run the barncast stages."""
