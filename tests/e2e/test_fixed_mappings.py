"""A program may replace its own mappings, but never the checker's."""
from harness import EndToEnd, build, needs

from .scenarios import PROGRAMS

CALLS = ("mmap", "mremap", "shmat")
OURS = {"shadow": "100001000000", "the runtime's own pages": "7c4000000000"}


class FixedMappings(EndToEnd):
    def test_over_its_own_memory(self) -> None:
        for call in CALLS:
            with self.subTest(call=call):
                result = self.check(build(PROGRAMS / "fixed_mappings.c"), call)
                result.require_clean()
                self.assertEqual(result.stdout, "7\n")

    @needs("translator")
    def test_over_the_checkers_memory(self) -> None:
        for call in CALLS:
            for place, address in OURS.items():
                with self.subTest(call=call, place=place):
                    result = self.ranksan(build(PROGRAMS / "fixed_mappings.c"), call, address)
                    self.assertEqual((result.status, result.stdout), (125, ""))
                    self.assertIn("a fixed address that ranksan needs", result.stderr)
