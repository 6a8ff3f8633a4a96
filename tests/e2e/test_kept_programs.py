"""The harness must not run a program that was built from older text."""
from harness import EndToEnd, build


class KeptPrograms(EndToEnd):
    def test_a_header_in_another_folder_counts(self) -> None:
        source = self.write("programs/main.c", '#include "../support/outer.h"\nint main(void) { return STATUS; }\n')
        self.write("support/outer.h", '#include "inner.h"\n')
        for status in (3, 4):
            self.write("support/inner.h", f"#define STATUS {status}\n")
            self.assertEqual(self.command(build(source)).status, status)
