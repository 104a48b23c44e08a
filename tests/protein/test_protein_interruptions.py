"""A full disk or a killed command leaves what was there before, and nothing in the way of another try."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from cohorts import pansynth

from pansynth.protein.encrypted.ckks import SecretKey

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and limits on file size")

KEYGEN = ("protein", "keygen", "circuit=fast", "secret_key=secret", "evaluation_key=public")


@contextmanager
def full_disk(size):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("size", "line"),
    [
        (5_000_000, "keygen circuit=fast"),
        (5_000_000, "encrypt sequences=STORED/data/train.list secret_key=STORED/fast.secret"),
        (100, "decrypt answer=STORED/fast.answer secret_key=STORED/fast.secret out=out/scores.csv"),
        (50_000, "predict model=STORED/model sequences=STORED/data/train.list out=out export=copy"),
        (5000, "predict model=STORED/model sequences=STORED/data/train.list out=out"),
    ],
)
def test_a_full_disk_changes_no_file(stored, refused, size, line):
    pansynth(
        "protein", "predict", f"model={stored}/model", f"sequences={stored}/data/validation.list", "out=out"
    )
    before = contents()
    with full_disk(size):
        said = refused("protein", *(word.replace("STORED", str(stored)) for word in line.split()))
    assert "File too large" in said and contents() == before


def test_a_killed_keygen_leaves_no_key():
    code = f"""
import os, pansynth.cli, pansynth.protein.encrypted.ckks as ckks
ckks.SecretKey.evaluation_key = lambda *_: os.kill(os.getpid(), 9)
pansynth.cli.main({list(KEYGEN)})
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert not list(Path().glob("[!.]*"))
    assert [file.stat().st_mode & 0o777 for file in Path().glob(".*secret")] == [0o600]


def test_keygen_keeps_a_key_that_appeared_while_it_worked(refused, monkeypatch):
    monkeypatch.setattr(SecretKey, "evaluation_key", lambda *_: bytes(Path("secret").write_text("theirs")))
    assert "File exists" in refused(*KEYGEN)
    assert contents() == {Path("secret"): b"theirs"}


def test_workers_end_with_a_killed_command():
    code = """
import os, time
from pansynth.protein.encrypted.workers import spread
spread(lambda item: (os.write(1, b"."), time.sleep(600)), range(2), 2)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdout.read(1) + process.stdout.read(1) == b".."
        os.kill(process.pid, signal.SIGKILL)
        assert process.communicate(timeout=300)[0] == b""  # the pipe closes only when both workers have ended
