"""Workers that MPI_Comm_spawn starts are checked, and share the report. Debian's MPICH cannot spawn."""
from harness import build, launcher

from .scenarios import CHECKER, PROGRAMS, JobTest


class Spawning(JobTest):
    def setUp(self) -> None:
        super().setUp()
        self.program = build(PROGRAMS / "workers.c", "-w", mpi="openmpi")

    def test_report_waits_for_the_workers(self) -> None:
        result = self.job(*launcher("openmpi", 2), *CHECKER, self.program, "several")
        self.require_double_free(result, [1], complete=False)
        self.assertEqual((result.status, result.stderr.count("INCOMPLETE")), (66, 1), result.stderr)

    def test_a_crash_on_either_side_ends_both(self) -> None:
        for side in ("worker", "manager"):
            result = self.job(*CHECKER, "-n", "1", self.program, f"{side}-crashes")
            self.assertEqual((result.status, result.kinds), (134, ["crash"]), result.stderr)
            self.assertIn("stopped because the job ended", result.stderr)

    def test_workers_that_cannot_be_checked(self) -> None:
        self.command("mpicc.openmpi", "-w", "-fsanitize=address", PROGRAMS / "workers.c", "-o", "sanitized")
        self.env["ASAN_OPTIONS"] = "detect_leaks=0"
        result = self.job(*CHECKER, "-n", "1", self.program, "idle", "./sanitized")
        self.assertEqual(result.status, 125, result.stderr)
        self.assertIn("spawned workers that ran unchecked", result.stderr)
