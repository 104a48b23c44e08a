"""The file format of circuits, keys, queries and answers: a ZIP of a JSON header and raw arrays.

Nothing in one is executed. ZIP's closing directory shows a cut-off file, and its checksums a damaged one.
"""

import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pansynth.errors import UserError
from pansynth.files import atomic
from pansynth.protein.encrypted.designs import BATCH, DESIGNS
from pansynth.protein.outputs import SECRET_KEY

Value = TypeVar("Value")

FORMAT_VERSION = 1

_HEADER = "header.json"
_MAX_HEADER_BYTES = 1000
_MAX_MEMBER_BYTES = 1 << 28


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def put(self, name: str, content: bytes | np.ndarray) -> None:
        """An array is stored without its type and shape, which the reader states."""
        if isinstance(content, np.ndarray):
            content = content.astype(content.dtype.newbyteorder("<"), copy=False).tobytes()
        self._archive.writestr(zipfile.ZipInfo(name), content)


@contextmanager
def writing(path: Path, kind: str, design: str, **header: Any) -> Iterator[Writer]:
    with atomic(path) as scratch:
        scratch.touch(0o600 if kind == SECRET_KEY else 0o666)
        with zipfile.ZipFile(scratch, "w") as archive:
            writer = Writer(archive)
            stated = {"format_version": FORMAT_VERSION, "kind": kind, "circuit": design, **header}
            writer.put(_HEADER, json.dumps(stated).encode())
            yield writer


class Reader:
    def __init__(self, path: Path, archive: zipfile.ZipFile, kind: str) -> None:
        self.path, self._archive = path, archive
        try:
            self._header = dict(json.loads(self.get(_HEADER, _MAX_HEADER_BYTES)))
        except (ValueError, TypeError, RecursionError) as error:
            raise self.damaged("its header is not a JSON object") from error
        if (found := self._header.get("format_version")) != FORMAT_VERSION:
            raise UserError(
                f"{path}: format version {found}, but this pansynth reads version {FORMAT_VERSION}"
            )
        if (found := self.field("kind", str)) != kind:
            raise UserError(f"{path}: is {found}, not {kind}")
        if (name := self.field("circuit", str)) not in DESIGNS:
            raise self.damaged(f"there is no circuit={name}")
        self.design = DESIGNS[name]

    def damaged(self, cause: object) -> UserError:
        return UserError(f"{self.path}: is damaged: {cause}")

    @contextmanager
    def parsing(self) -> Iterator[None]:
        """For handing this file's content to SEAL, which checks it against the parameters."""
        try:
            yield
        except (RuntimeError, ValueError, IndexError, MemoryError) as error:
            raise self.damaged(error) from error

    def batches(self) -> list[int]:
        """How many sequences each batch holds."""
        rows = self.field("rows", int)
        if not 0 < rows <= BATCH * len(self._archive.infolist()):
            raise self.damaged(f"it does not hold {rows} sequences")
        return [min(BATCH, rows - start) for start in range(0, rows, BATCH)]

    def field(self, name: str, kind: type[Value]) -> Value:
        value = self._header.get(name)
        if not isinstance(value, kind) or not str(value).isprintable():
            raise self.damaged(f"its header has no {name}")
        return value

    def get(self, name: str, limit: int = _MAX_MEMBER_BYTES) -> bytes:
        try:
            member = self._archive.getinfo(name)
            if member.compress_type != zipfile.ZIP_STORED or member.compress_size > limit:
                raise self.damaged(f"{name} is compressed or too large")
            return self._archive.read(member)
        except (KeyError, EOFError, RuntimeError, OSError, ValueError, zipfile.BadZipFile) as error:
            raise self.damaged(error) from error

    def array(self, name: str, dtype: str, *shape: int) -> np.ndarray:
        content = self.get(name)
        if len(content) != math.prod(shape) * np.dtype(dtype).itemsize:
            raise self.damaged(f"{name} has the wrong size")
        values = np.frombuffer(bytearray(content), dtype).reshape(shape)
        if not np.isfinite(values).all():
            raise self.damaged(f"{name} is not finite")
        return values

    def check_same_key(self, key: "Reader") -> None:
        if self.design != key.design:
            raise UserError(
                f"{self.path} is for circuit={self.design.name}, but {key.path} is for circuit={key.design.name}"
            )
        if (mine := self.field("key", str)) != (theirs := key.field("key", str)):
            raise UserError(f"{self.path} was made under key {mine}, but {key.path} is key {theirs}")


@contextmanager
def opened(path: Path, kind: str) -> Iterator[Reader]:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise UserError(f"{path}: is cut off, or is not {kind}") from error
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}") from error
    with archive:
        yield Reader(path, archive, kind)
