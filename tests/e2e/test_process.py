"""The checked process keeps its check through odd layouts, fork, exec and exit, and cannot tell that it is checked."""
from harness import RANKSAN, ROOT, EndToEnd, Result, build, jobs, levels


class Process(EndToEnd):
    def setUp(self) -> None:
        super().setUp()
        self.program = build(ROOT / "tests/e2e/programs/lifetimes.c", "-O0", "-D_GNU_SOURCE")

    def require_the_finding(self, result: Result) -> None:
        result.require(result.kinds == ["invalid-free"] and result.report["complete"] and result.status == 66,
                       f"status {result.status}, findings {result.kinds}")

    def test_every_life_story(self) -> None:
        for level in levels():
            for story in ("closed", "locked", "child", "failed-exec", "exec", "_exit", "quick_exit"):
                self.require_the_finding(self.check(level, self.program, story))

    def test_repeats_are_counted(self) -> None:
        self.assertEqual([finding["count"] for finding in self.check(self.program, "often").findings], [100000])

    def test_wrappers_that_exec_stay_checked(self) -> None:
        script = self.write("wrapper", '#!/bin/sh\nexport A=1\nexec env -u B "$@"\n')
        script.chmod(0o755)
        for level in levels():
            self.require_the_finding(self.check(level, script, self.program))

    def test_children_are_checked_as_asked(self) -> None:
        command = ("sh", "-c", f"'{self.program}'; true")
        for level in levels():
            self.assertEqual(self.check(level, "--trace-children=no", *command).kinds, [])
            self.assertIn("invalid-free", self.check(level, "--trace-children=yes", *command).kinds)

    def test_environment_is_the_users_own(self) -> None:
        for env in ({"A": ""}, {"LD_PRELOAD": "libm.so.6"}):
            native = sorted(self.command("env", env=env).stdout.splitlines())
            for level in levels():
                self.assertEqual(sorted(self.ranksan(level, "env", "env", env=env).stdout.splitlines()), native)

    def test_other_address_layouts(self) -> None:
        for prefix in (["prlimit", "--stack=unlimited"], ["prlimit", f"--stack={30 << 40}"], ["setarch", "-L"]):
            if self.command(*prefix, "true").status == 0:  # a container may forbid it
                self.require_the_finding(jobs.check([self.program], self.folder, tool=[*prefix, RANKSAN]))

    def test_descriptor_limit_is_refused(self) -> None:
        result = self.command("prlimit", "--nofile=8", RANKSAN, self.program)
        self.assertEqual(result.status, 125)
        self.assertIn("ulimit -n", result.stderr)

    def test_address_limit_is_refused(self) -> None:
        result = self.command("prlimit", f"--as={8 << 30}", RANKSAN, self.program)
        self.assertEqual(result.status, 125)
        self.assertIn("ulimit -v", result.stderr)
