"""`ranksan --status`. Each test has a run directory of its own, so it asks no job but its own."""
import subprocess
import time
from pathlib import Path

from harness import RANKSAN, EndToEnd, build, needs

PROGRAM = Path(__file__).parent / "programs/lingering.c"


@needs("hardware")
class Status(EndToEnd):
    def start(self, *options: str) -> "subprocess.Popen[bytes]":
        command = [str(RANKSAN), f"--run-dir={self.folder}", "--error-exitcode=0", *options, "-n", "3",
                   str(build(PROGRAM, "-O0", mpi="mpich"))]
        job = self.enterContext(subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL))
        self.addCleanup(self.write, "stop", "")
        return job

    def ask_until(self, *wanted: str) -> str:
        limit = time.monotonic() + 60
        while True:
            text = self.ranksan("--status", f"--run-dir={self.folder}").stdout
            if all(piece in text for piece in wanted):
                return text
            self.assertLess(time.monotonic(), limit, text)

    def finish(self, job: "subprocess.Popen[bytes]") -> None:
        self.write("stop", "")
        self.assertEqual(job.wait(), 0)
        self.assertEqual(list(self.folder.glob(".ranksan-*")), [])

    def test_places_waits_memory_and_findings(self) -> None:
        job = self.start()
        text = self.ask_until("rank 2 waits in MPI_Recv for rank 0 to send a message with tag 7", "// grows",
                              "compute (lingering.c:", "doze (lingering.c:", "asleep in a system call")
        self.assertIn("rank 0 is waited for, and waits for no other", text)
        self.assertNotIn("does not grow", text.partition("memory that keeps growing")[2])
        self.assertRegex(text, r"(?s)1 error and 0 warnings so far.*\[invalid-free\] +rank 1")
        self.finish(job)

    def test_at_the_level_of_calls(self) -> None:
        job = self.start("--level=calls")
        self.ask_until("rank 2 waits in MPI_Recv for rank 0", "compute (lingering.c:", "asleep in a system call")
        self.finish(job)

    def test_a_directory_that_others_can_enter_is_not_asked(self) -> None:
        job = self.start()
        self.ask_until("in MPI_Recv")
        directory, = self.folder.glob(".ranksan-*")
        self.assertEqual(directory.stat().st_mode & 0o777, 0o700)
        directory.chmod(0o755)
        self.assertEqual(self.ranksan("--status", f"--run-dir={self.folder}").status, 1)
        directory.chmod(0o700)
        self.finish(job)

    def test_without_a_job(self) -> None:
        result = self.ranksan("--status", f"--run-dir={self.folder}")
        self.assertEqual((result.status, result.stdout), (1, ""))
        self.assertIn("no job of yours is running", result.stderr)
        self.assertEqual(self.ranksan("--status", "./app").status, 125)
