"""What is computed when a turn ends: voicing, contours and their statistics."""
