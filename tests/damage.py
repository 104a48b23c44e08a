"""Seeded damage, for fuzzing the readers."""

import io
import random
import zipfile

from pansynth.errors import UserError

PIECES = (
    b"\xff" * 8,
    bytes(8),
    b"\n",
    b",",
    b">",
    b'"',
    b"-",
    b"e99",
    b"9" * 5000,
    b"[" * 5000,
    "é²".encode(),
)


def damaged(content, count):
    """Copies that are cut off, flipped, overwritten or added to; mostly near the ends, where headers lie."""
    generator = random.Random(0)
    for _ in range(count):
        copy, piece = bytearray(content), generator.choice(PIECES)
        at = generator.randrange(min(len(copy), generator.choice([128, 2048, len(copy)])))
        at = generator.choice([at, at, len(copy) - 1 - at])
        match generator.randrange(5):
            case 0:
                del copy[at:]
            case 1:
                copy[at : at + len(piece)] = piece
            case 2:
                copy[at:at] = piece
            case _:
                copy[at] ^= 1 << generator.randrange(8)
        yield bytes(copy)


def zipped(members):
    """With checksums that hold, so that damage reaches what reads the members."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    return content.getvalue()


def refusals(read, path, contents):
    """How many are refused. Any other error fails the test."""
    count = 0
    for content in contents:
        path.write_bytes(content)
        try:
            read(path)
        except UserError as error:
            assert path.parent.name in str(error) and len(str(error)) < 1000
            count += 1
    return count
