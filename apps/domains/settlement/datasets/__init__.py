"""What can be asked about settlement."""
