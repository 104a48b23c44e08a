"""A parallel map over processes, since SEAL holds the GIL."""

import math
import mmap
import multiprocessing
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from typing import IO, Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from pansynth.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Forked workers inherit the job, with the keys and ciphertexts that it refers to, and copy nothing.
_job: tuple[Callable[[Any], Any], list[Any], list[IO[bytes]]] | None = None


def shared_array(shape: tuple[int, ...]) -> np.ndarray:
    """An array of residues that workers can write to."""
    if sys.platform != "linux":
        return np.empty(shape, np.uint32)
    with open(os.memfd_create("pansynth"), "w+b") as file:
        file.truncate(4 * math.prod(shape))
        return np.ndarray(shape, np.uint32, mmap.mmap(file.fileno(), 0))


def spread(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> list[Result]:
    """`[function(item) for item in items]`. Arrays in the results come back in shared memory."""
    global _job
    todo = list(items)
    workers = min(workers, len(todo))
    if workers < 2 or _job is not None or sys.platform != "linux":  # forking is safe only there
        return [function(item) for item in todo]
    with ExitStack() as stack:
        spools: list[IO[bytes]] = [
            stack.enter_context(open(os.memfd_create("pansynth"), "w+b")) for _ in range(workers)
        ]
        _job = (function, todo, spools)
        try:
            with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _end_with_parent) as pool:
                shares = list(pool.map(_work, range(workers)))
        except BrokenProcessPool as error:
            raise UserError("a worker process was killed; if memory ran out, lower `workers`") from error
        finally:
            _job = None
        results: list[Any] = [None] * len(todo)
        for worker, (spool, share) in enumerate(zip(spools, shares, strict=True)):
            shared = memoryview(mmap.mmap(spool.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE))
            results[worker::workers] = [
                pickle.loads(outline, buffers=[shared[span] for span in spans]) for outline, spans in share
            ]
    return results


def _end_with_parent() -> None:
    """Or the workers of a killed command would wait for ever, and keep its memory."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _work(worker: int) -> list[tuple[bytes, list[slice]]]:
    assert _job is not None
    function, todo, spools = _job
    spool, share = spools[worker], []
    spool.write(bytes(64))  # an empty file cannot be mapped
    with threadpool_limits(1):
        for item in todo[worker :: len(spools)]:
            buffers: list[pickle.PickleBuffer] = []
            outline = pickle.dumps(function(item), protocol=5, buffer_callback=buffers.append)
            spans = [slice(spool.tell(), spool.tell() + spool.write(buffer.raw())) for buffer in buffers]
            share.append((outline, spans))
    spool.flush()
    return share
