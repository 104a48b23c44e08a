"""Training that stops, in all its processes, when it is told to or when one of them dies."""

import multiprocessing
import os
import signal
import threading
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from torch.multiprocessing.spawn import ProcessException

from pansynth.errors import UserError


class SupervisedTrainer(Trainer):
    """Leaves no process behind, and gives a failed one as a UserError."""

    def fit(self, *args: Any, **kwargs: Any) -> None:
        others = set(multiprocessing.active_children())
        handlers = {signal.SIGCHLD: signal.getsignal(signal.SIGCHLD)}
        if getattr(self.strategy, "_start_method", None) == "spawn":
            _install({signal.SIGCHLD: self._check_start})
        try:
            super().fit(*args, **kwargs)
        except ProcessException as error:
            cause = str(error).strip().splitlines()[-1]
            raise UserError(
                f"a training process failed ({cause}); run the command again to resume"
            ) from error
        except torch.OutOfMemoryError as error:
            raise UserError("the GPU is out of memory; use smaller batches or micro-batches") from error
        finally:
            _install(handlers)
            for child in set(multiprocessing.active_children()) - others:
                child.kill()

    def _check_start(self, *_: Any) -> None:
        """Python would wait for ever to hand its job to a dead process. Once all have started, torch watches."""
        launcher: Any = self.strategy.launcher
        if not launcher.procs and os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            raise UserError(
                "a training process failed as it started; run the command again to resume. "
                'A script must train under `if __name__ == "__main__":`'
            )


class PlainSignals(Callback):
    """Undoes Lightning's handling of signals. A checkpoint is always whole, so a stop needs no ceremony.

    Lightning would end with status 0 on SIGTERM, and after Ctrl-C would ignore every later one.
    """

    def __init__(self) -> None:
        self._handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return PlainSignals, ()  # a spawned process has handlers of its own

    def on_train_start(self, *_: Any) -> None:
        _install(self._handlers)

    def on_exception(self, trainer: Trainer, _: Any, exception: BaseException) -> None:
        if isinstance(exception, KeyboardInterrupt):
            _install(self._handlers)
            raise exception


def end_with_parent() -> None:
    """A spawned process must not go on writing to a run folder whose lock has died with its parent."""

    def watch(parent: Any) -> None:
        parent.join()
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent], daemon=True).start()


def _install(handlers: dict[Any, Any]) -> None:
    if threading.current_thread() is threading.main_thread():
        for number, handler in handlers.items():
            if handler is not None:  # one that Python did not install
                signal.signal(number, handler)
