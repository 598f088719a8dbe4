import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from support import InScratchFolder

import collcast

# Each of these would take many minutes.
JOB: dict[str, Any] = {"cluster": "dgx-h100", "nodes": 32, "routing": "ecmp"}
SIZES = [2**33 + 2**20 * step for step in range(2000)]


class Interrupts(InScratchFolder):
    def assert_interrupted(self, work: Callable[[], object]) -> None:
        """The signal comes from a Python thread, which could not run if the work held the GIL."""
        timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        self.addCleanup(signal.signal, signal.SIGINT, previous)
        self.addCleanup(timer.cancel)
        timer.start()
        with self.assertRaises(KeyboardInterrupt):
            work()
        before = time.process_time()
        time.sleep(0.3)
        self.assertLess(time.process_time() - before, 0.15, "the work goes on")
        self.assertEqual(len(collcast.predict("reduce", cluster="dgx-h100", sizes=8)), 1)

    def test_simulate(self) -> None:
        self.assert_interrupted(lambda: collcast.simulate("all_reduce", sizes=SIZES, no_shortcuts=True, **JOB))

    def test_forecaster_that_simulates(self) -> None:
        job = collcast.Forecaster(no_shortcuts=True, repeats=1000, **JOB)
        self.assert_interrupted(lambda: job.predict("all_reduce", "64G"))

    def test_tune_writes_nothing(self) -> None:
        output = self.folder / "tuned.conf"
        self.assert_interrupted(lambda: collcast.tune(sizes=SIZES, engine="sim", output=output, **JOB))
        self.assertFalse(output.exists())

    def test_sweep_records_no_half_done_point(self) -> None:
        journal = self.folder / "journal"
        study = {"command": "tune", "fixed": {"sizes": SIZES, "engine": "sim", **JOB}, "axes": {"seed": range(8)}}
        self.assert_interrupted(lambda: collcast.sweep(study, journal=journal))
        self.assertEqual(len(journal.read_text().splitlines()), 1)
