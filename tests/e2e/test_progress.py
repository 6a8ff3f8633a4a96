"""The checker's own traffic holds up no program, and the program's requests see what they see natively."""
from pathlib import Path

from harness import CASES, MPIS, EndToEnd, build, launcher

CALLBACKS = Path(__file__).parent / "programs/request_callbacks.c"


class Progress(EndToEnd):
    def test_floods_end_by_the_path_between_nodes(self) -> None:
        for case in ("messages/clean_flood_while_peer_is_outside_mpi.c",
                     "collectives/clean_broadcast_of_padded_records.c"):
            for mpi in MPIS:
                result = self.check("-n", "2", build(CASES / case, mpi=mpi), env={"RANKSAN_DEBUG": "relay"})
                self.assertEqual((result.status, result.kinds), (0, []), f"{case} on {mpi}")

    def test_callbacks_and_statuses_are_the_native_ones(self) -> None:
        for mpi in MPIS:
            program = build(CALLBACKS, mpi=mpi)
            native, checked = self.command(*launcher(mpi, 2), program), self.check("-n", "2", program)
            self.assertEqual(native.stdout.count("1 frees"), 4)
            self.assertEqual((checked.status, checked.stdout), (0, native.stdout))
