"""A study of 10,000 points must print the same bytes however it is run."""

import json
import shutil
import subprocess
import time
import unittest

from support import PROGRAM, InScratchFolder

STUDY = {
    "version": 1,
    "command": "predict",
    "fixed": {"cluster": "dgx-a100", "gpus-per-node": 2},
    "axes": {
        "collective": ["all_reduce", "all_gather", "reduce_scatter", "broadcast", "alltoall"],
        "nodes": {"from": 0, "to": 19},  # no cluster has 0, so those points fail
        "nic-rate": ["50Gb/s", "100Gb/s", "200Gb/s", "400Gb/s"],
        "sizes": {"from": 64, "to": "1G", "times": 2},
    },
}
# On this machine alone, over shared memory.
LAUNCHERS = [
    "mpirun.mpich -launcher fork -genv UCX_TLS self,posix -n 3",
    "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated --mca pml ob1 "
    "--mca btl self,vader -n 3",
]


class LargeStudy(InScratchFolder):
    def words(self, *flags: str) -> list[str]:
        return [str(PROGRAM), "sweep", "study.json", "--format", "json", *flags]

    def output_of(self, words: list[str]) -> subprocess.CompletedProcess[bytes]:
        done = subprocess.run(words, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def killed_midway(self) -> int:
        journal = self.folder / "journal"
        with subprocess.Popen(
            self.words("--journal", "journal"), cwd=self.folder, stdout=subprocess.DEVNULL
        ) as process:
            while process.poll() is None and not (journal.exists() and journal.stat().st_size > 2_000_000):
                time.sleep(0.01)
            process.kill()
        journal.write_bytes(journal.read_bytes()[:-40])  # as if in the middle of a write
        return journal.read_bytes().count(b"\n") - 1

    def test_every_way_gives_the_same_output(self) -> None:
        (self.folder / "study.json").write_text(json.dumps(STUDY))
        expected = self.output_of(self.words("--threads", "1")).stdout
        result = json.loads(expected)
        self.assertEqual((result["points"], result["failed"], len(result["rows"])), (10_000, 500, 10_000))

        # assertEqual would spend minutes on showing a difference.
        self.assertTrue(self.output_of(self.words("--threads", "2")).stdout == expected, "two threads")
        kept = self.killed_midway()
        self.assertTrue(0 < kept < 10_000)
        resumed = self.output_of(self.words("--journal", "journal"))
        self.assertIn(f"already has {kept} of".encode(), resumed.stderr)
        self.assertTrue(resumed.stdout == expected, "resumed")
        self.assertEqual((self.folder / "journal").read_bytes().count(b"\n"), 10_001)
        for launcher in (line.split() for line in LAUNCHERS):
            with self.subTest(launcher[0]):
                if not shutil.which(launcher[0]):
                    raise unittest.SkipTest("it is not installed")
                self.assertTrue(self.output_of(launcher + self.words()).stdout == expected)
