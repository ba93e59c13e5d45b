"""medkin: a clinical knowledge graph.

Stable: `open`, the methods of the `Workspace` that it returns, their results, and the errors here.
"""

import os
from typing import TYPE_CHECKING

from medkin.ontology.errors import (
    ConflictError,
    FileError,
    ForbiddenError,
    InputError,
    MedkinError,
    MedkinWarning,
    NotFoundError,
    RemoteError,
    StorageError,
)

if TYPE_CHECKING:
    from medkin.workspace import Workspace

__version__ = "0.1.0"
__all__ = [
    "ConflictError",
    "FileError",
    "ForbiddenError",
    "InputError",
    "MedkinError",
    "MedkinWarning",
    "NotFoundError",
    "RemoteError",
    "StorageError",
    "open",
]


def open(path: str | os.PathLike[str] | None = None) -> "Workspace":
    """The workspace at `path`, `$MEDKIN_WORKSPACE` or ./medkin-workspace. A first load makes it."""
    from medkin.workspace import Workspace

    return Workspace(path or os.environ.get("MEDKIN_WORKSPACE") or "medkin-workspace")
