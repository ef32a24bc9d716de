from tests.gastric_fixtures import painter, screen

__all__ = ["painter", "screen"]
