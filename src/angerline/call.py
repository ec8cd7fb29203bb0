"""One call: audio goes in, events come out. No I/O, and the clock is the sample count."""
