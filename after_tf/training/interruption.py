"""Ctrl-C and SIGTERM: training saves its work first, and the caller's handlers are kept."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn, Self

# `timeout` and other wrappers pass a signal on to a process that has just had it from its group.
_ECHO_SECONDS = 1.0


class HeldSignals:
    """Holds the two back until `deliver`, or the block's end. A second Ctrl-C is not held.

    Attributes:
        held: Those that are waiting, with when each came.
    """

    def __enter__(self) -> Self:
        self.held: dict[int, float] = {}
        self._handlers = {
            number: signal.signal(number, self._hold)
            for number in (signal.SIGINT, signal.SIGTERM)
            if _can_handle(number)
        }
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if not failure:
            self.deliver()

    def deliver(self) -> None:
        """Calls the handlers that they were meant for. Training goes on if those return."""
        while self.held:
            number, _ = self.held.popitem()
            handler: Any = self._handlers[signal.Signals(number)]
            (handler if callable(handler) else _end)(number, None)

    def _hold(self, number: int, _: FrameType | None) -> None:
        first = self.held.setdefault(number, time.monotonic())
        if number == signal.SIGINT and time.monotonic() - first > _ECHO_SECONDS:
            self.deliver()


@contextlib.contextmanager
def resumable(say: Callable[[str], None]) -> Iterator[None]:
    """For work that can be stopped at any moment. Says how to go on, if it is."""
    with cleaning_up_on_sigterm():
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            say("Stopped. Repeat the same command to resume.")
            raise


@contextlib.contextmanager
def cleaning_up_on_sigterm() -> Iterator[None]:
    """Lets `finally` clauses run before SIGTERM ends the process."""
    with contextlib.ExitStack() as stack:
        if _can_handle(signal.SIGTERM) and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, _end))
        yield


def _end(number: int, _: FrameType | None) -> NoReturn:
    """The signal would have ended the process. This does so with its status, after cleaning up."""
    raise SystemExit(128 + number)


def _can_handle(number: int) -> bool:
    """Python cannot put back a handler that it did not set, for which it gives None."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    return in_main_thread and signal.getsignal(number) not in (signal.SIG_IGN, None)
