"""Events POSTed to the operator's URLs: signed, at least once, and in order within a call."""
