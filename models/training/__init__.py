"""Fitting and adapting models. Serving imports nothing from here."""
