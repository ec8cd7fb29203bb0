from tests.service.history.conftest import database

__all__ = ["database"]
