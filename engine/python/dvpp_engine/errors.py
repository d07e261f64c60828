"""The exceptions, one for each DvppErrorCode."""


class Error(Exception):
    """The base class of the engine's exceptions."""

    item_index: int | None = None
    """The index of the batch item that failed, or None if the error concerns no single item."""


class InvalidError(Error, ValueError):
    """The model, an option or an input is invalid."""


class UnsupportedError(Error):
    """The request is valid, but no enabled backend can run it."""


class LimitError(Error):
    """A limit is exceeded, or an allocation failed."""


class FileError(Error, OSError):
    """A file could not be read."""


class DeviceError(Error):
    """A call to CANN failed."""
