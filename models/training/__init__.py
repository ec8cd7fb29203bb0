"""Fitting, testing and analysing models. Serving imports nothing from here."""
