import errno
import json
import os
import random
import resource
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from cohorts import PANSYNTH, QUICK, People, pansynth, read, train
from filelock import FileLock

from pansynth.cli import main
from pansynth.files import read_arrays
from pansynth.privacy import callback
from pansynth.training.module import HaplotypeModel

PEOPLE = People.simulate()


def command(*words):
    return ["train", *QUICK, *PEOPLE.lab("vcf"), "logger=none", "hydra.run.dir=run", *words]


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


def spent():
    return read("run/privacy.json")["steps"] if Path("run/privacy.json").exists() else 0


def ranks(process):
    found = []
    for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
        with suppress(OSError):  # a library's short-lived child may have gone
            found += [int(pid)] * (b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes())
    return sorted(found)


def count_steps(monkeypatch):
    taken, clipped_sum = [], callback.clipped_sum
    monkeypatch.setattr(
        callback, "clipped_sum", lambda *args: taken.append(args[2].index) or clipped_sum(*args)
    )
    return taken


def test_a_killed_run_resumes_and_its_lost_steps_stay_spent(monkeypatch, refused):
    process = subprocess.Popen([*PANSYNTH, *command("privacy.steps=150")])
    wait_for(lambda: spent() >= 5, process)
    process.kill()
    process.wait()
    lost = spent()
    assert "another privacy.epsilon" in refused(*command("privacy.steps=150", "privacy.epsilon=20"))
    changed = [word.replace("cohort.vcf", "new/cohort.vcf") for word in command("privacy.steps=150")]
    PEOPLE.altered(["NA019x"]).write("vcf", "new")
    assert "another dataset.path" in refused(*changed)
    taken = count_steps(monkeypatch)
    train("run", *PEOPLE.lab("vcf"), "privacy.steps=150")
    assert taken == list(range(lost, 150)) and 5 <= lost < 150
    assert spent() == 150 and read("run/privacy.json")["epsilon"] <= 9


@pytest.mark.parametrize(("rank", "number"), [(1, signal.SIGKILL), (0, signal.SIGTERM)])
def test_a_killed_rank_ends_the_run_with_one_line_and_it_resumes(rank, number):
    words = command("privacy.steps=150", "trainer=ddp")
    process = subprocess.Popen([*PANSYNTH, *words], stderr=subprocess.PIPE, text=True)
    wait_for(lambda: spent() >= 3, process)
    os.kill(ranks(process)[rank], number)
    error = process.communicate(timeout=120)[1]
    assert (
        process.returncode == 2 and "again to resume" in error and read("run/run.json")["status"] == "failed"
    )
    train("run", *PEOPLE.lab("vcf"), "privacy.steps=150")
    assert spent() == 150


def test_a_rank_that_dies_as_it_starts_does_not_hang_the_run():
    """A deep model makes the job that it is handed larger than a pipe holds."""
    words = command("trainer=ddp", "model.layers=48")
    process = subprocess.Popen([*PANSYNTH, *words], stderr=subprocess.PIPE, text=True)
    wait_for(lambda: ranks(process), process)
    os.kill(ranks(process)[0], signal.SIGKILL)
    assert "again to resume" in process.communicate(timeout=120)[1] and process.returncode == 2


def test_ranks_end_with_the_process_that_started_them():
    words = command("privacy.steps=100000", "trainer=ddp")
    # As in the background of a script, where the signal that torch sends to orphans is ignored.
    background = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
    process = subprocess.Popen([*background, *PANSYNTH, *words], stdout=subprocess.PIPE)
    wait_for(spent, process)
    process.kill()
    process.communicate(timeout=120)  # the ranks hold the pipe open while they live
    assert spent() < 100_000


def test_a_terminated_run_does_not_report_success():
    process = subprocess.Popen([*PANSYNTH, *command("privacy.steps=100000")])
    wait_for(spent, process)
    process.terminate()
    assert process.wait(120) == -signal.SIGTERM


def test_ctrl_c_stops_training_and_still_works_afterwards(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    handlers = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    monkeypatch.setattr(HaplotypeModel, "training_step", interrupted)
    assert main(command()) == 130
    assert (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)) == handlers


def test_a_sweep_killed_at_random_moments_keeps_what_it_finished():
    """PANSYNTH_KILLS sets the number of kills."""
    words = ["train", "-m", *QUICK, *PEOPLE.write("vcf"), "dataset.open=true", "privacy.steps=20"]
    rng, finished, steps = random.Random(0), {}, {}

    def visible(pattern):
        return [file for file in Path("outputs").rglob(pattern) if "/.partial-" not in str(file)]

    def check():
        assert all(file.read_bytes() == content for file, content in finished.items())
        assert all(isinstance(read_arrays(file), dict) for file in visible("*.safetensors"))
        records = {file: json.loads(file.read_bytes()) for file in visible("*.json") if file.is_file()}
        for file, record in records.items():
            if file.name == "privacy.json":
                assert steps.get(file, 0) <= record["steps"] <= 20
                steps[file] = record["steps"]
            if file.name == "run.json" and record["status"] == "finished":
                finished.update({kept: kept.read_bytes() for kept in file.parent.glob("[mprs]*.*")})

    seeds = 2
    for _ in range(int(os.environ.get("PANSYNTH_KILLS", "3"))):
        sweep = [*words, f"dataset.split_seed=range({seeds})"]
        process = subprocess.Popen([*PANSYNTH, *sweep], stderr=subprocess.PIPE, text=True)
        assert any(line.startswith("People") for line in process.stderr) or process.wait() == 0
        time.sleep(rng.expovariate(0.5))
        process.kill()
        process.communicate(timeout=120)
        assert process.returncode in (0, -signal.SIGKILL)
        seeds += 2 * (process.returncode == 0)
        check()
        assert not visible("run.json") or main(["report", "out=page.html"]) == 0
    pansynth(*words, f"dataset.split_seed=range({seeds})")
    check()
    assert [read(file)["status"] for file in visible("run.json")] == ["finished"] * seeds
    assert set(steps.values()) == {20} and not list(Path("outputs").rglob(".partial-*"))


def test_plain_training_resumes_to_the_same_model(monkeypatch, refused):
    words = [*PEOPLE.lab("gfa"), "privacy=none", "training.steps=12", "trainer.checkpoint_seconds=1e-9"]
    whole = train("whole", *words, "cache_dir=other")
    taken, step = [], HaplotypeModel.training_step

    def failing(module, batch):
        taken.append(batch.index)
        if len(taken) == 8:
            raise MemoryError
        step(module, batch)

    monkeypatch.setattr(HaplotypeModel, "training_step", failing)
    assert "out of memory" in refused("train", *QUICK, *words, "logger=none", "hydra.run.dir=run")
    train("run", *words)
    assert taken == [*range(8), *range(7, 12)]
    assert (
        Path("run/model/model.safetensors").read_bytes() == (whole / "model/model.safetensors").read_bytes()
    )


def test_a_full_disk_at_any_write_loses_nothing(monkeypatch, capsys):
    """Each attempt fails at a later file than the last, until one gets through."""
    taken, sync, room = count_steps(monkeypatch), os.fsync, [0]

    def filling(descriptor):
        room[0] -= 1
        if room[0] < 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", filling)
    for attempt in range(60):
        room[0] = attempt
        if not (code := main(command("trainer.checkpoint_seconds=1e-9"))):
            break
        assert "No space left" in capsys.readouterr().err
        assert not list(Path().rglob(".partial-*"))
    assert code == 0 and attempt > 10 and read("run/run.json")["status"] == "finished"
    assert spent() == 3 and set(taken) == {0, 1, 2}


def test_writes_that_stop_halfway_give_one_line_and_lose_nothing(capsys):
    """The system refuses to grow a file past a limit, which rises with each attempt."""
    words = command("model.width=64", "generation.count=400", "trainer.checkpoint_seconds=1e-9")
    train("warm", *PEOPLE.lab("vcf"), "cache_dir=other")  # so that no library still has a cache to write
    before, named = resource.getrlimit(resource.RLIMIT_FSIZE), set()
    for size in (2 ** (9 + attempt) for attempt in range(16)):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            code = main(words)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        if not code:
            break
        named.add(capsys.readouterr().err.splitlines()[-1].partition("File too large: ")[2])
        assert not list(Path().rglob(".partial-*"))
    assert code == 0 and spent() == 3 and len(named) > 3 and "" not in named


def test_finished_work_and_other_files_are_never_overwritten(refused):
    run = train("run", *PEOPLE.lab("vcf"))
    before = {file: file.stat().st_mtime_ns for file in run.rglob("*")}
    train("run", *PEOPLE.lab("vcf"))
    assert "another seed" in refused(*command("seed=1"))
    assert "another command" in refused("tokenize", *command()[1:])
    assert {file: file.stat().st_mtime_ns for file in run.rglob("*")} == before
    (run / "run.json").unlink()
    assert "would overwrite" in refused(*command())


def test_one_process_at_a_time_in_a_folder(refused):
    Path("run").mkdir()
    with FileLock("run/.lock"):
        assert "another process" in refused(*command())
