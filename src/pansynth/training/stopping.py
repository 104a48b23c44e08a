"""Training that stops when it is told to, in all its processes."""

import multiprocessing
import os
import signal
import threading
from typing import Any

from pytorch_lightning import Callback, Trainer


class PlainSignals(Callback):
    """Undoes Lightning's handling of signals. A checkpoint is always whole, so a stop needs no ceremony.

    Lightning would end with status 0 on SIGTERM, and after Ctrl-C would ignore every later one.
    """

    def __init__(self) -> None:
        self._handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return PlainSignals, ()  # a spawned process has handlers of its own

    def on_train_start(self, *_: Any) -> None:
        if threading.current_thread() is threading.main_thread():
            for number, handler in self._handlers.items():
                if handler is not None:
                    signal.signal(number, handler)

    def on_exception(self, trainer: Trainer, _: Any, exception: BaseException) -> None:
        if isinstance(exception, KeyboardInterrupt):
            if trainer.strategy.launcher:
                trainer.strategy.launcher.kill(signal.SIGKILL)
            self.on_train_start()
            raise exception


def end_with_parent() -> None:
    """A spawned process must not go on writing to a run folder whose lock has died with its parent."""

    def watch(parent: Any) -> None:
        parent.join()
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent], daemon=True).start()
