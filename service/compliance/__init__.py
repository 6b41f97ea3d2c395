"""What the seismographs measured, held against each receptor's limits. No forecast decides it."""
