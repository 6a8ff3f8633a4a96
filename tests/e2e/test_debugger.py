"""--on-error=debug halts the process where gdb shows the program's own state, and it can go on from there."""
import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from harness import ENVIRONMENT, RANKSAN, ROOT, EndToEnd, build, large, needs


class Debugger(EndToEnd):
    def halt(self, *arguments: str) -> int:
        """Starts the program, and returns its pid once it has stopped."""
        program = build(ROOT / "tests/e2e/programs/halted.c", "-O2")
        self.job = self.enterContext(subprocess.Popen(
            ["timeout", "-s", "KILL", "100", RANKSAN, "--on-error=debug", *arguments[:-1], program, arguments[-1]],
            env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        self.addCleanup(self.job.terminate)
        assert self.job.stderr
        pid = next(int(found[1]) for line in self.job.stderr if (found := re.search(r"gdb -p (\d+)", line)))
        while "\tT (stopped)" not in Path(f"/proc/{pid}/status").read_text():
            time.sleep(0.01)
        return pid

    def require_that_it_went_on(self) -> None:
        self.assertEqual(self.job.communicate()[0], "went on with 126\n")
        self.assertEqual(self.job.returncode, 66)

    def inspect(self, pid: int, line: int, *more: str) -> str:
        commands = ["bt", "print marker", *more, "detach"]
        shown = self.command("gdb", "-nx", "-batch", "-p", str(pid), *(f"-ex={command}" for command in commands))
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
        self.assertRegex(shown.stdout, rf"#0 .*update \(.*halted.c:{line}\n#1 .*main \(")
        self.assertIn("$1 = 42\n", shown.stdout)
        self.require_that_it_went_on()
        return shown.stdout

    @large  # a gdb that is older than the processor may be unable to write its vector state
    def test_calling_a_function(self) -> None:
        self.assertIn("$2 = 100\n", self.inspect(self.halt("instruction"), 10, "print twice(50)", "shell sleep 0.5"))

    @needs("translator")
    def test_at_an_instruction(self) -> None:
        self.inspect(self.halt("instruction"), 10)

    @needs("translator")
    def test_at_a_call(self) -> None:
        self.inspect(self.halt("call"), 9)

    def test_at_a_native_call(self) -> None:
        self.inspect(self.halt("--level=calls", "call"), 9)
