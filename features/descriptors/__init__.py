"""What is measured on each 10 ms frame, one file for each group."""
