"""What `exdet detect` reads, prints and saves."""
