"""The errors that idps raises on purpose. Each message says what to do about it."""


class IdpsError(Exception):
    """Base of every error that idps raises on purpose."""


class InputError(IdpsError):
    """An image, mask or training set cannot be read."""


class UsageError(IdpsError, ValueError):
    """An option or argument makes no sense."""


class EmptyInputError(UsageError):
    """The inputs exist, but hold no image."""


class ModelError(IdpsError):
    """A model folder is missing, damaged or from a newer release."""


class OutputError(IdpsError):
    """Results cannot be written where they were asked for."""


class BusyError(OutputError):
    """Another idps is writing to the output folder. The same call may succeed later."""


class DeviceError(IdpsError):
    """The device that was asked for cannot be used."""


class MissingExtraError(IdpsError, ImportError):
    """The job needs an optional part of idps that is not installed."""
