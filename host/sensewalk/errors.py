"""The failures that a caller can branch on. Each one's text names the cause and the remedy."""

from sensewalk_edge.core.errors import ModelError, SensewalkError

__all__ = ["DeviceError", "InputError", "MissingExtraError", "ModelError", "SensewalkError", "StudyError"]


class InputError(SensewalkError):
    """A file or an argument cannot be used as it is."""


class StudyError(SensewalkError):
    """A study folder is missing, busy or inconsistent."""


class DeviceError(SensewalkError):
    """A device cannot be reached, or refuses a request."""


class MissingExtraError(SensewalkError):
    """An optional part of sensewalk is not installed."""


def from_newer_version(source: object) -> str:
    """The text of every refusal of a stored file whose format version is past ours."""
    return f"{source} was written by a newer sensewalk. Upgrade sensewalk to open it."
