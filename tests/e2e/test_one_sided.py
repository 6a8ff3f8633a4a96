import re
from pathlib import Path

from harness import CASES, EndToEnd, build

BETWEEN_NODES = {"RANKSAN_DEBUG": "relay"}


class OneSided(EndToEnd):
    def kinds_between_nodes(self, case: str, mpi: str) -> set[str]:
        result = self.check("-n", "2", build(CASES / case, mpi=mpi), env=BETWEEN_NODES)
        self.assertEqual(result.status, 66 if result.kinds else 0)
        return set(result.kinds)

    def test_windows_between_nodes_share_one_of_the_checker(self) -> None:
        self.assertEqual(self.kinds_between_nodes("rma/clean_many_windows.c", "mpich"), set())

    def test_a_target_on_another_node_need_not_help(self) -> None:
        self.assertEqual(self.kinds_between_nodes("one-sided/clean_target_stays_outside.c", "openmpi"), set())

    def test_regions_attached_on_another_node_are_known_exactly(self) -> None:
        self.assertEqual(self.kinds_between_nodes("one-sided/clean_attached_again_and_again.c", "mpich"), set())
        self.assertEqual(self.kinds_between_nodes("rma/put_between_many_attached.c", "openmpi"), {"mpi-rma-sync"})

    def test_clocks_stop_travelling_with_the_last_window(self) -> None:
        program = build(Path(__file__).parent / "programs/messages_after_window.c", mpi="openmpi")
        result = self.check("-n", "2", program, "500", env={"RANKSAN_DEBUG": "counts"})
        counts = [int(count) for count in re.findall(r"(\d+) +clocks sent", result.stderr)]
        self.assertEqual((result.status, len(counts)), (0, 2), result.stderr)
        self.assertLess(max(counts), 10)
