"""Stored JSON may be damaged, edited or a stranger's, so it is checked against a type as it is read."""

from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pansynth.errors import UserError


def validated(kind: Any, value: Any, path: Path) -> Any:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "its content"
        raise UserError(f"{path}: not as pansynth writes it: {where}: {fault['msg']}") from error
