"""These tests run against the installed package; `make test-python` builds and installs it."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import collcast

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(collcast.__file__).with_name("collcast")


def command_line(line: str, *more: object) -> Any:
    """The JSON that the program prints."""
    words = [str(PROGRAM), *line.split(), *map(str, more), "--format", "json"]
    return json.loads(subprocess.run(words, capture_output=True, check=False).stdout)


class InScratchFolder(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
