"""Benchmarks and fault drills, on loopback. `python -m load_tests --help` lists them."""
