"""How good a model is on labelled turns: metrics, figures and the report."""
