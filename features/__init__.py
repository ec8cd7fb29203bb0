"""Samples in, numbers out: decoding, endpointing, frame descriptors and turn statistics."""
