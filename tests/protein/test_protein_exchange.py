"""Keys, queries and answers as files, and what goes wrong with them."""

import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cohorts import pansynth

from pansynth.protein.encrypted import server
from pansynth.protein.encrypted.circuit import write_circuit
from pansynth.protein.encrypted.ckks import Cipher, Ring, SecretKey
from pansynth.protein.encrypted.designs import FAST, STRIDE
from pansynth.protein.scores import read_scores
from pansynth.protein.sequences import format_fragments

INFER = {"compiled": "circuit", "evaluation_key": "public", "query": "query"}
DECRYPT = {"answer": "answer", "secret_key": "secret"}
ROWS = 130  # two batches


def count_first_letter(he, circuit, pairs):
    """In place of the network, which other tests run: 25 times the count of A, then two passing checks."""
    count = he.split(he.total(he.shifts(pairs[0].at(2), STRIDE)))[0]
    return [count] * 25 + [count.times(1 / 100)] * 2


def words(command, folder, **files):
    return ["protein", command, *(f"{key}={folder / name}" for key, name in files.items())]


@pytest.fixture(scope="module")
def files(tmp_path_factory, compiled, families):
    folder, rows = tmp_path_factory.mktemp("exchange"), families[1]
    write_circuit(compiled[0], folder / "circuit")
    (folder / "rows").write_text("".join(format_fragments(rows.tokens[:ROWS], rows.labels[:ROWS])))
    pansynth(*words("keygen", folder, secret_key="secret", evaluation_key="public"), "circuit=fast")
    pansynth(*words("encrypt", folder, sequences="rows", secret_key="secret", out="query"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(server, "evaluate", count_first_letter)
        pansynth(*words("infer", folder, **INFER, out="answer"))
    yield folder
    shutil.rmtree(folder)


def altered(source, header=(), member=lambda name, content: content):
    path = Path("altered").absolute()
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        new.writestr("header.json", json.dumps(json.loads(old.read("header.json")) | dict(header)))
        for name in old.namelist()[1:]:
            new.writestr(name, member(name, old.read(name)))
    return path


def test_rows_keep_their_order_across_batches_and_raw_decryptions_stay_hidden(files, families):
    for out in ("one.csv", "two.csv"):
        pansynth(*words("decrypt", files, **DECRYPT), f"out={out}")
    one, two = read_scores(Path("one.csv")), read_scores(Path("two.csv"))
    counts = (families[1].tokens[:ROWS] == 1).sum(axis=1)
    np.testing.assert_allclose(one, np.tile(counts[:, None], 25), atol=0.1)
    assert np.allclose(one, one.round(2)) and 0.01 < np.std(one - two) < 0.02


def test_evaluation_keys_and_queries_are_laid_out_as_in_version_1(files, families):
    with zipfile.ZipFile(files / "secret") as archive:
        name, secret = json.loads(archive.read("header.json"))["key"], archive.read("secret")
    header = {"format_version": 1, "circuit": "fast", "key": name}
    with zipfile.ZipFile(files / "public") as archive:
        assert json.loads(archive.read("header.json")) == header | {"kind": "an evaluation key"}
        sizes = {member.filename: member.file_size for member in archive.infolist()[1:]}
    assert sizes == {"relinearize": 47_711_741} | {f"rotate{step}": 47_842_805 for step in (0, 1, 8)}
    with zipfile.ZipFile(files / "query") as archive:
        assert json.loads(archive.read("header.json")) == header | {
            "kind": "an encrypted query",
            "rows": ROWS,
        }
        assert archive.namelist() == ["header.json", "0", "1"]
        pairs = np.frombuffer(archive.read("0"), "<u4").reshape(12, 2, 13, 2**14)
    slots = SecretKey(Ring(FAST), secret).decrypt(Cipher(pairs[1], 2.0**24)).reshape(64, 128)
    tokens = np.pad(families[1].tokens[:128].T, ((0, 14), (0, 0)))
    np.testing.assert_allclose(slots, (tokens == 3) + np.tile([1j, -1j], 64) * (tokens == 4), atol=0.01)


def test_the_secret_key_is_private_and_in_no_other_file(files):
    assert sys.platform == "win32" or (files / "secret").stat().st_mode & 0o777 == 0o600
    with zipfile.ZipFile(files / "secret") as archive:
        piece = archive.read("secret")[1000:1064]
    assert not any(piece in (files / name).read_bytes() for name in ("public", "query", "answer"))


def test_no_command_overwrites_a_key_or_a_file_of_another_kind(files, refused):
    before = (files / "secret").read_bytes()
    assert "overwrites nothing" in refused(*words("keygen", files, secret_key="secret", evaluation_key="new"))
    for command, given, own in (
        ("encrypt", {"sequences": "rows", "secret_key": "secret"}, "query"),
        ("infer", INFER, "answer"),
        ("decrypt", DECRYPT, None),
        ("compile", {"model": "nowhere"}, "circuit"),
    ):
        assert "never overwritten" in refused(*words(command, files, **given, out="secret"))
        for other in {"public", "rows", "circuit", "query", "answer"} - {own}:
            assert "never overwritten" in refused(*words(command, files, **given, out=other))
    assert (files / "secret").read_bytes() == before and not (files / "new").exists()


def test_another_key_is_refused_and_gives_no_scores_even_under_the_right_name(files, refused):
    pansynth("protein", "keygen", "circuit=fast", "secret_key=other", "evaluation_key=public")
    other, public = Path("other").absolute(), Path("public").absolute()
    assert "was made under key" in refused(*words("decrypt", files, **DECRYPT | {"secret_key": other}))
    assert "was made under key" in refused(*words("infer", files, **INFER | {"evaluation_key": public}))
    public.unlink()
    with zipfile.ZipFile(files / "secret") as archive:
        renamed = altered(other, json.loads(archive.read("header.json")))
    pansynth(*words("decrypt", files, **DECRYPT | {"secret_key": renamed}), "out=scores.csv")
    assert np.isnan(read_scores(Path("scores.csv"))).all()


def test_another_circuits_query_is_refused(files, refused, compiled, monkeypatch):
    query = altered(files / "query", {"circuit": "faithful"})
    assert "is for circuit=faithful, but" in refused(*words("infer", files, **INFER | {"query": query}))
    other = replace(compiled[0], design=replace(compiled[0].design, name="faithful"))
    monkeypatch.setattr(server, "read_circuit", lambda path: other)
    assert "circuit is for circuit=faithful" in refused(*words("infer", files, **INFER))


@pytest.mark.parametrize(
    ("command", "key"), [*(("infer", key) for key in INFER), *(("decrypt", key) for key in DECRYPT)]
)
def test_a_cut_off_damaged_or_misplaced_file_is_refused(files, refused, command, key):
    given, path = INFER if command == "infer" else DECRYPT, Path("broken").absolute()
    content = bytearray((files / given[key]).read_bytes())
    line = [*words(command, files, **given | {key: path}), "out=out"]
    path.write_bytes(content[: len(content) // 2])
    assert "is cut off" in refused(*line)
    content[5000] ^= 1
    path.write_bytes(content)
    assert "is damaged" in refused(*line)
    shutil.copy(files / ("answer" if key == "secret_key" else "secret"), path)
    assert ", not a" in refused(*line)
    assert [file.name for file in Path().iterdir()] == ["broken"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"header": {"format_version": 2}}, "format version 2"),
        ({"header": {"rows": 10**9}}, "does not hold"),
        ({"member": lambda name, content: content[:-8]}, "wrong size"),
        ({"member": lambda name, content: content if "." in name else b"\xff" * len(content)}, "is damaged"),
        ({"member": lambda name, content: bytes(len(content)) if "." in name else content}, "is damaged"),
    ],
)
def test_an_answer_that_is_whole_but_wrong_is_refused(files, refused, change, cause):
    answer = altered(files / "answer", **change)
    assert cause in refused(*words("decrypt", files, **DECRYPT | {"answer": answer}))


def test_a_key_for_another_rotation_is_refused(files, refused):
    with zipfile.ZipFile(files / "public") as archive:
        other = archive.read("rotate1")
    key = altered(files / "public", member=lambda name, content: other if name == "rotate0" else content)
    assert "is damaged" in refused(*words("infer", files, **INFER | {"evaluation_key": key}))
    key.unlink()


def test_a_damaged_last_batch_is_refused_before_the_first_is_worked_on(files, refused, monkeypatch):
    monkeypatch.delattr(server, "evaluate")
    query = altered(
        files / "query", member=lambda name, content: content[:-4] + b"\xff" * 4 if name == "1" else content
    )
    assert "batch 2 holds no ciphertexts" in refused(*words("infer", files, **INFER | {"query": query}))


def test_client_and_server_need_neither_torch_nor_genome_code():
    modules = ", ".join(
        f"pansynth.commands.protein.{name}" for name in ("keygen", "encrypt", "infer", "decrypt")
    )
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "pansynth.cohort"} & set(loaded.split())
