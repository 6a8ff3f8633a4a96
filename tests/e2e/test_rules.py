"""The rules for undefined bits, judged by the processor."""
import re

from harness import CASES, ROOT, EndToEnd, build, large, needs


@needs("translator")
class Rules(EndToEnd):
    def agree_with_the_hardware(self, samples: int, trials: int, debug: str = "") -> None:
        program = build(ROOT / "tests/e2e/programs/rules_against_hardware.c", "-O2", "-fno-strict-aliasing", "-lZydis")
        result = self.check(program, str(samples), str(trials), env={"RANKSAN_DEBUG": debug})
        result.require_clean()
        tested = re.search(r"(\d+) samples tested, 0 failures", result.stdout)
        result.require(bool(tested and int(tested[1]) > 3000), "too few instructions were tested")

    def test_every_instruction(self) -> None:
        self.agree_with_the_hardware(1, 10)

    def test_shortcuts(self) -> None:
        self.agree_with_the_hardware(1, 6, "inline-caches")

    @large
    def test_every_instruction_at_length(self) -> None:
        self.agree_with_the_hardware(4, 40)


@needs("translator")
class RangeTests(EndToEnd):
    def test_the_loops_of_their_case_get_them(self) -> None:
        source = CASES / "memory/hot_loops.c"
        result = self.check("-n", "1", build(source, "-O2", mpi="mpich"), env={"RANKSAN_DEBUG": "counts"})
        counts = re.findall(r"(\d+) loops given range tests", result.stderr)
        self.assertGreaterEqual(sum(map(int, counts)), source.read_text().count("\nLOOP("), result.stderr)
