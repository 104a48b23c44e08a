"""The kinds of file that the commands write, and what each may replace."""

import re
from pathlib import Path

from pansynth.errors import UserError
from pansynth.files import reading

# All but SCORES are stored, word for word, in the files' headers.
CIRCUIT, QUERY, ANSWER = "a compiled circuit", "an encrypted query", "an encrypted answer"
SECRET_KEY, EVALUATION_KEY = "a secret key", "an evaluation key"
SCORES = "a table of scores"


def check_output(path: Path, kind: str) -> None:
    """An output replaces only an empty file or one of its own kind: never a key, a model or an input."""
    if not path.exists():
        return
    if not path.is_file():
        raise UserError(f"{path}: is a folder or a device; name a file")
    with reading(path, "rb") as stream:
        start = stream.read(256)
    mark = r"^((nan|[-+.\de]+),){10}" if kind == SCORES else f'"kind": "{kind}"'
    if start and not re.search(mark.encode(), start):
        raise UserError(
            f"{path}: exists and is not {kind}, so it is never overwritten; choose another output"
        )
