"""Presses Tab in real shells, on a pseudo-terminal."""

import os
import pty
import select
import shutil
import subprocess
import unittest

from support import PROGRAM, InScratchFolder

SHELLS = {
    "bash": (["bash", "--norc", "-i"], "true"),
    "zsh": (["zsh", "-f", "-i"], "autoload -U compinit && compinit -u -D"),
}


class Completion(InScratchFolder):
    def screen_after(self, shell: list[str], keys: str) -> str:
        ours, theirs = pty.openpty()
        environment = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "TERM": "vt100", "HOME": str(self.folder)}
        process = subprocess.Popen(
            shell, stdin=theirs, stdout=theirs, stderr=theirs, cwd=self.folder, env=environment, start_new_session=True
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        os.write(ours, keys.encode() + b"echo that is $((6 * 7))\n")
        screen = b""
        while b"that is 42" not in screen and select.select([ours], [], [], 60)[0]:
            screen += os.read(ours, 4096)
        return screen.decode(errors="replace")

    def test_commands_operands_flags_values_and_files(self) -> None:
        for name, (shell, start) in SHELLS.items():
            with self.subTest(name):
                if not shutil.which(name):
                    raise unittest.SkipTest("it is not installed")
                keys = (
                    f"{start}; source <(collcast completion {name})\n"
                    f"collcast clusters sh\t--clu\tdgx-b2\t--outp\t{name}-cluster.json\n"
                    f"collcast pred\tall_g\t--cluster {name}-cl\t --prot\tsim\t--sizes 8 --format cs\t\n"
                )
                self.assertRegex(self.screen_after(shell, keys), r"all_gather,8,.*,simple,")
