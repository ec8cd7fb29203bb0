"""How right the verdicts are, on voices, corpora and sounds that training has not heard."""
