"""Bytes and files in, 8 kHz float samples out."""
