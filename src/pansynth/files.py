"""Reading users' files, and writing ours so that a partial one is never taken for a whole one."""

import hashlib
import json
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, AnyStr, Literal

from isal import isal_zlib
from xopen import xopen

from pansynth.errors import UserError

_LONGEST = 250_000_000  # characters held in memory as one line, or as one JSON file


@contextmanager
def reading(path: Path, mode: Literal["rt", "rb"] = "rt") -> Iterator[IO[Any]]:
    """Open a plain or compressed file. A failure to open or read it becomes a UserError."""
    damaged: Any = isal_zlib.error  # its stubs do not say that it is an exception
    try:
        with xopen(path, mode, threads=0, encoding="utf-8-sig") as stream:
            yield stream
    except (OSError, EOFError, UnicodeDecodeError, zlib.error, damaged) as error:
        raise UserError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error


def numbered(stream: IO[AnyStr], path: Path, longest: int = _LONGEST) -> Iterator[tuple[int, AnyStr]]:
    """The lines, counted from 1."""
    number = 0
    while line := stream.readline(longest + 1):
        number += 1
        if len(line) > longest:
            raise UserError(f"{path}: line {number}: has over {longest:,} characters")
        yield number, line


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which takes the name `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{secrets.token_hex(4)}-{path.name}")
    try:
        yield scratch
        for file in scratch.rglob("*") if scratch.is_dir() else [scratch]:
            if file.is_file():
                with file.open("rb+") as stream:
                    os.fsync(stream.fileno())
        if scratch.is_dir() and path.is_dir():
            shutil.rmtree(path)
        scratch.replace(path)
    except OSError as error:
        if error.errno and (not error.filename or error.filename2):
            raise OSError(error.errno, error.strerror, str(path)) from error  # a failed write names no file
        raise
    finally:
        _remove(scratch)


def remove_partial(folder: Path, name: str = "*") -> None:
    """Remove what a killed process left of `atomic`. Only the holder of a lock knows that nobody is writing."""
    for scratch in folder.glob(f".partial-*-{name}"):
        _remove(scratch)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path, version: int | None = None) -> Any:
    """Read JSON; with `version`, an object whose `format_version` this release knows."""
    with reading(path) as stream:
        try:
            value = json.loads(stream.read(_LONGEST))  # a longer one is then cut off, and so invalid
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path}: not valid JSON: {error}") from error
    if version is not None:
        found = value.get("format_version") if isinstance(value, dict) else None
        if found != version:
            raise UserError(f"{path}: format version {found}, but this pansynth reads version {version}")
    return value


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}") from error


def digest(*values: Any) -> str:
    """SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def read_arrays(path: Path, **types: str) -> dict[str, Any]:
    """Read a safetensors file, which can hold nothing but numbers. Arrays named in `types` come flat, as those."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        arrays = load_file(path)
        return arrays | {
            key: arrays[key].astype(kind, casting="same_kind").ravel() for key, kind in types.items()
        }
    except (OSError, SafetensorError, KeyError, TypeError) as error:
        raise UserError(f"{path}: cannot be read: {error}") from error


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    from safetensors.numpy import save

    with atomic(path) as scratch:
        scratch.write_bytes(save({key: array.copy("C") for key, array in arrays.items()}))
