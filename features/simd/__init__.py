"""Vector arithmetic for kernels: 16 frames or contours at a time."""
