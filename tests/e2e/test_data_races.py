"""What the report says where data races are not checked, or cannot be."""
import subprocess

from harness import ROOT, EndToEnd, build, needs

COUNTER = ROOT / "tests/e2e/programs/shared_counter.c"


@needs("translator")
class DataRaces(EndToEnd):
    def test_the_finding_names_variable_threads_region_and_cure(self) -> None:
        result = self.check(build(COUNTER, "-fopenmp"))
        self.assertEqual(result.kinds, ["data-race"])
        for words in ("on 'counter'", "OpenMP thread 0", "OpenMP thread 1", "in the parallel region", "reduction"):
            self.assertIn(words, result.stderr)

    def test_the_option_turns_the_check_off_and_the_summary_says_so(self) -> None:
        result = self.check("--data-races=no", build(COUNTER, "-fopenmp"))
        self.assertEqual((result.status, result.kinds), (0, []))
        self.assertIn("--data-races=no", result.stderr)

    def test_a_static_openmp_library_makes_the_report_incomplete(self) -> None:
        library = subprocess.check_output(["gcc", "-print-file-name=libgomp.a"], text=True).strip()
        result = self.check(build(COUNTER, "-fopenmp", "-s", f"-Wl,-u,GOMP_parallel,{library},--as-needed"))
        self.assertEqual(result.kinds, [])
        self.assertIn("INCOMPLETE", result.stderr)
        self.assertIn("linked statically", result.stderr)

    def test_a_race_without_source_makes_the_report_incomplete(self) -> None:
        result = self.check(build(COUNTER, "-fopenmp", "-g0"))
        self.assertIn("INCOMPLETE", result.stderr)
        self.assertIn("compile with -g", result.stderr)
