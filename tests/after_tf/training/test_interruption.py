"""Real signals, sent by this process to itself."""

import concurrent.futures
import json
import signal

import numpy as np
import pytest

from after_tf.storage.run_folder import RunFolder
from after_tf.training import interruption
from after_tf.training.interruption import HeldSignals, resumable
from after_tf.training.progress import Progress

SIGNALS = (signal.SIGINT, signal.SIGTERM)


@pytest.fixture(autouse=True)
def usual_handlers():
    """A background job starts with Ctrl-C ignored."""
    usual = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
    before = {number: signal.signal(number, handler) for number, handler in usual.items()}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


class Signalling(Progress):
    def __init__(self, signals):
        super().__init__()
        self._signals = signals

    def update(self, step, *_):
        if step in self._signals:
            signal.raise_signal(self._signals[step])


@pytest.mark.slow
def test_a_run_that_is_stopped_twice_ends_as_an_unbroken_one(make_trainer, tmp_path, capsys):
    flags = {"auxiliary": "none", "max_steps": 12, "checkpoint_steps": 7, "average_weights": True}
    unbroken, stopped = (make_trainer(**flags, output_dir=tmp_path / name) for name in "ab")
    unbroken.loop.fit(RunFolder(tmp_path / "a"), Progress(quiet=True))
    expected = unbroken.model.get_weights()
    folder, progress = RunFolder(tmp_path / "b"), Signalling({3: signal.SIGINT, 7: signal.SIGTERM})
    # Each resumes in the other trainer, which then has nothing to go by but the checkpoint.
    for trainer, step, error in ((stopped, 3, KeyboardInterrupt), (unbroken, 7, SystemExit)):
        with pytest.raises(error):
            trainer.loop.fit(folder, progress)
        assert json.loads((folder.checkpoints / "state.json").read_text())["step"] == step
        assert f"Saved update {step} of 12" in capsys.readouterr().err
        assert list(map(signal.getsignal, SIGNALS)) == [signal.default_int_handler, signal.SIG_DFL]
    assert stopped.loop.fit(folder, progress).resumed_from_step == 7
    for a, b in zip(stopped.model.get_weights(), expected, strict=True):
        np.testing.assert_array_equal(a, b)
    histories = [(tmp_path / name / "history.jsonl").read_text() for name in "ab"]
    assert histories[0] == histories[1]


def test_a_callers_handler_is_called_late_and_stays_and_an_ignored_signal_is_ignored():
    calls = []
    signal.signal(signal.SIGTERM, handler := lambda number, _: calls.append(number))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with resumable(calls.append), HeldSignals():
        for number in SIGNALS:
            signal.raise_signal(number)
        assert not calls
    assert calls == [signal.SIGTERM]
    assert list(map(signal.getsignal, SIGNALS)) == [signal.SIG_IGN, handler]


def test_a_second_ctrl_c_stops_at_once_but_an_echo_of_the_first_does_not(monkeypatch):
    reached = []
    with pytest.raises(KeyboardInterrupt), HeldSignals():
        for echo in (60, 60, -1):
            monkeypatch.setattr(interruption, "_ECHO_SECONDS", echo)
            signal.raise_signal(signal.SIGINT)
            reached.append(echo)
    assert reached == [60, 60]


def test_sigterm_outside_the_loop_says_how_to_resume():
    said = []
    with pytest.raises(SystemExit, match="143"), resumable(said.append):
        signal.raise_signal(signal.SIGTERM)
    assert "same command" in said[0] and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_another_thread_leaves_the_handlers_alone():
    def handlers():
        with resumable(print), HeldSignals():
            return list(map(signal.getsignal, SIGNALS))

    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert pool.submit(handlers).result(30) == [signal.default_int_handler, signal.SIG_DFL]
