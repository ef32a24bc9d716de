"""Name the optional part of idps that a job needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

from idps.errors import MissingExtraError


@contextmanager
def needs_extra(extra: str, job: str) -> Iterator[None]:
    """Wrap the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{job} needs the {extra} extra ({error.name} is missing). "
            f'In the idps source folder, run: pip install ".[{extra}]"'
        ) from error


needs_torch = partial(needs_extra, "torch")


def check_torch(job: str, *also: str) -> None:
    """Fail at once without the torch extra, and without the seconds that importing it takes."""
    with needs_torch(job):
        for name in ("torch", *also):
            if not find_spec(name):
                raise ModuleNotFoundError(name=name)
