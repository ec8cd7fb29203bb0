"""The steps from an empty database to the present format, for Alembic. Add; never change."""
