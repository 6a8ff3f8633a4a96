"""--schedules, --replay and schedule files."""
import re
from pathlib import Path

from harness import CASES, RANKSAN, EndToEnd, build, jobs, large

SOURCE = Path(__file__).parent / "programs/arrival_order.c"


class Schedules(EndToEnd):
    def explore(self, *words: str, runs: int = 8, mpi: str = "mpich", stdin: str = "") -> jobs.Result:
        return self.check("-n", "3", f"--schedules={runs}", build(SOURCE, mpi=mpi), *words, stdin=stdin)

    def replay(self, path: jobs.Word, *words: str) -> jobs.Result:
        return self.check("-n", "3", f"--replay={path}", build(SOURCE, mpi="mpich"), *words)

    def require_race(self, way: str, mpi: str) -> None:
        result = self.explore(way, "output", runs=3, mpi=mpi)
        self.assertEqual((result.status, result.kinds), (0, ["mpi-message-race"]), result.stderr)
        self.assertRegex(result.stderr, r"prints 'first was rank \d' instead of 'first was rank \d'")
        self.assertEqual(result.stdout.count("first was"), 1)

    def test_output_that_depends_on_a_probe(self) -> None:
        self.require_race("probes", "openmpi")

    def test_output_that_depends_on_an_index(self) -> None:
        self.require_race("testsome", "mpich")

    def test_output_that_depends_on_a_persistent_receive(self) -> None:
        self.require_race("persistent", "mpich")

    @large
    def test_every_way_to_choose(self) -> None:
        for way in ("receives", "requests", "persistent", "probes", "matched-probes", "waitany", "testsome"):
            for mpi in ("mpich", "openmpi"):
                with self.subTest(way=way, mpi=mpi):
                    self.require_race(way, mpi)

    def test_a_status_that_depends_on_a_match(self) -> None:
        result = self.explore("requests", "status", runs=2)
        self.assertEqual(result.kinds, ["mpi-message-race"], result.stderr)
        self.assertRegex(result.stderr, r"ends with status [03] instead of [03]")

    def test_timings_do_not_count_and_each_run_gets_the_input(self) -> None:
        result = self.explore("receives", "nothing", stdin="the input\n")
        result.require_clean()
        self.assertIn("the program ran 3 times; no other schedule is left", result.stderr)
        self.assertEqual(result.stdout.count("the input"), 1)
        self.assertEqual(list(self.folder.glob("*.schedule")), [])

    def test_a_message_that_the_match_causes_is_no_alternative(self) -> None:
        result = self.explore("receives-in-turn", "output")
        result.require_clean()
        self.assertIn("the program ran 1 time;", result.stderr)

    def test_an_impossible_schedule_is_no_deadlock(self) -> None:
        result = self.explore("waitany-in-turn", "output")
        result.require_clean()
        self.assertIn("that schedule is not possible", result.stderr)

    def test_a_fault_of_another_schedule_can_be_replayed(self) -> None:
        result = self.explore("receives", "deadlock")
        self.assertEqual((result.status, result.kinds), (66, ["mpi-deadlock"]), result.stderr)
        path = Path(re.findall(r"--replay=(\S+)", result.stderr)[0])
        text = path.read_text()
        self.write("saved.schedule", "\ufeff" + text.replace(" ", " \t").replace("\n", "\r\n\r\n"))
        self.assertEqual(self.replay("saved.schedule", "receives", "deadlock").kinds, ["mpi-deadlock"])

        self.replay(path, "receives", "nothing").require_clean()
        program = build(CASES / "stories/handles_leaked.c", mpi="mpich")
        other = self.check("-n", "3", f"--replay={path}", program)
        self.assertEqual(other.status, 125)
        self.assertIn("is a schedule of another program", other.stderr)

    def test_a_schedule_that_cannot_be_followed_ends_the_job(self) -> None:
        path = Path(re.findall(r"--replay=(\S+)", self.explore("waitany", "deadlock").stderr)[0])
        result = self.replay(path, "waitany-in-turn", "output")
        self.assertEqual((result.status, result.kinds), (125, []), result.stderr)
        self.assertIn("the schedule cannot be followed", result.stderr)

    def test_bad_files_and_options_are_refused(self) -> None:
        head = "ranksan-schedule 1\nranks 3\n"
        for text, complaint in [("", "is empty"), ("{}\n", ":1: this is no schedule file"),
                                ("ranksan-schedule 2\n", "only version 1"), (head, "is cut short"),
                                (head + "match 0x10 0 0 1\nend\n", ":3: a match comes before any rank"),
                                (head + "rank 3 00000000\nend\n", "not one of the job's"),
                                (head + "rank 0 00000000\nmatch 0x10 0 x 1\nend\n", "three numbers"),
                                ("ranksan-schedule 1\nranks 4\nend\n", "for 4 ranks, and this job has 3")]:
            result = self.ranksan("-n", "3", f"--replay={self.write('bad.schedule', text)}", "true")
            self.assertEqual(result.status, 125)
            self.assertIn(complaint, result.stderr)
        self.assertIn("cannot go with", self.ranksan("--schedules=2", "--replay=bad.schedule", "true").stderr)
        behind = self.command("mpiexec.mpich", "-n", "2", RANKSAN, "--schedules=2", "true")
        self.assertIn("must start the job itself", behind.stderr)
