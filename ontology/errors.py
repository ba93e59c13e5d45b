"""The errors that users see. Each message gives the place, the cause and a remedy."""

from collections.abc import Collection, Sequence


class MedkinError(Exception):
    """A failure that is reported as its message alone, with no traceback."""


class InputError(MedkinError, ValueError):
    """An argument, query or file that cannot be used as given."""


class FileError(InputError):
    """A file that is truncated, malformed or not what it claims to be."""

    def __init__(self, file: object, cause: str, line: int | None = None) -> None:
        super().__init__(file, cause, line)

    def __str__(self) -> str:
        file, cause, line = self.args
        return f"{file}: {cause}" if line is None else f"{file}, line {line}: {cause}"


class NotFoundError(MedkinError, LookupError):
    """A concept, patient, trial or source that the workspace does not hold."""

    def __init__(self, message: str, suggestions: Sequence[str] = ()) -> None:
        super().__init__(message, list(suggestions))
        self.suggestions = list(suggestions)

    def __str__(self) -> str:
        hint = f" Did you mean: {'; '.join(self.suggestions)}?" if self.suggestions else ""
        return f"{self.args[0]}{hint}"


class ConflictError(MedkinError):
    """A write that the present state of the workspace does not allow."""


class ForbiddenError(MedkinError):
    """Something that the caller's access does not allow."""


class StorageError(MedkinError):
    """A write that the disk refused. The workspace is as it was."""


class RemoteError(MedkinError):
    """A Dask cluster or an outside store that cannot be reached, or that refuses the work."""


class MedkinWarning(UserWarning):
    """Something that a result leaves out, such as pairs with no score."""


def one_of(what: str, value: str, choices: Collection[str]) -> str:
    """Return `value`, or refuse it with the list of choices."""
    if value not in choices:
        raise InputError(f"Unknown {what} {value!r}. Choose one of: {', '.join(choices)}.")
    return value
