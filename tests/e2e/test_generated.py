"""A sample of the generated programs; tests/run-generated runs any number."""
from generated.jobs import FOLDER, TRANSPORTS, Job, attempt, failures
from harness import MPIS, EndToEnd, large, needs

FAULTS = (FOLDER / "faults.c").read_text().count("    ROW(")  # as many seeds in a row plant each of them


class Generated(EndToEnd):
    def require_no_failure(self, *jobs: Job) -> None:
        found = [failure for job in jobs for failure in failures(job)]
        self.assertFalse(found, "".join(f"\n{failure}\n{failure.output}" for failure in found))

    def run_correct_programs(self, mpi: str) -> None:
        self.require_no_failure(Job(mpi, 1, range(1, 21)),
                                Job(mpi, 4, range(21, 61)),
                                Job(mpi, 3, range(61, 81), "tiny", ("--threads",)),
                                Job(mpi, 3, range(81, 101), "relay", ("--threads",)),
                                Job(mpi, 2, range(101, 106), "default", ("--huge=150",)))

    def test_correct_programs_on_mpich(self) -> None:
        self.run_correct_programs("mpich")

    def test_correct_programs_on_openmpi(self) -> None:
        self.run_correct_programs("openmpi")

    @needs("translator")
    def test_a_planted_fault_is_the_one_finding(self) -> None:
        transports = list(TRANSPORTS)
        self.require_no_failure(*(Job("mpich", 2 + seed % 2, range(seed, seed + 1), transports[seed % 3],
                                      ("--fault=any",)) for seed in range(FAULTS)))

    def test_a_job_that_fails_natively_is_told_apart(self) -> None:
        failure = attempt(Job("mpich", 1, range(1, 2), options=("--families=unknown",)))
        self.assertTrue(str(failure).startswith("NATIVELY exit status 2"), failure)

    @large
    def test_many_programs(self) -> None:
        self.require_no_failure(*(Job(mpi, ranks, range(100 * ranks, 100 * ranks + 50), transport, ("--threads",))
                                  for mpi in MPIS for ranks in range(1, 6) for transport in TRANSPORTS))
