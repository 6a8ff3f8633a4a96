"""--mpi-internals checks the library's own accesses, and labels them as the library's."""
from harness import CASES, MPIS, EndToEnd, build, needs


class MpiInternals(EndToEnd):
    @needs("translator")
    def test_library_writes_into_a_freed_block(self) -> None:
        for mpi in MPIS:
            program = build(CASES / "stories/reduce_into_freed.c", "-O0", mpi=mpi)
            result = self.check("--mpi-internals", "--leak-check=no", "-n", "1", program)
            kinds = {(finding["kind"], finding.get("library", False)) for finding in result.findings}
            self.assertEqual(kinds, {("mpi-buffer", False), ("invalid-write", True)})

    def test_padding_and_library_threads_raise_no_alarm(self) -> None:
        for case in ("undefined/padding_sent.c", "mpi-clean/file_views_round_trip.c"):
            program = build(CASES / case, "-O0", mpi="mpich")
            self.check("--mpi-internals", "--leak-check=no", "-n", "2", program).require_clean()
