"""Name the optional part of idps that a job needs."""

from collections.abc import Iterator
from contextlib import contextmanager

from idps.errors import MissingExtraError


@contextmanager
def needs_torch(job: str) -> Iterator[None]:
    """Wrap the imports that the torch extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{job} needs the torch extra ({error.name} is missing). "
            'In the idps source folder, run: pip install ".[torch]"'
        ) from error
