"""The source keeps to the map in docs/architecture.md, and the check of that notices each way to depart from it."""
from harness import ROOT, EndToEnd

CHECK = ROOT / "scripts/check-layout"
FOLDERS = ("runtime/api", "runtime/arch/x86_64", "runtime/low", "runtime/high", "mpi/core")
FAULTS = (
    ("runtime/low/x.c", '#include "runtime/high/a.h"', "comes after src/runtime/low"),
    ("runtime/api/x.c", '#include "arch_cpu.h"', "comes after src/runtime/api"),
    ("mpi/core/x.c", '#include "runtime/low/a.h"', "is hidden from src/mpi"),
    ("runtime/high/x.c", '#include "runtime/arch/x86_64/a.h"', "is one processor's own"),
    ("runtime/high/x.c", "int pc = REG_RIP;", "REG_RIP belongs in an arch folder"),
    ("runtime/new/x.c", "", "src/runtime/new has no row"),
)


class Layout(EndToEnd):
    def plant(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        self.write(name, text)

    def test_the_source_keeps_to_the_map(self) -> None:
        result = self.command(CHECK)
        self.assertEqual((result.status, result.stderr), (0, ""))

    def test_each_fault_is_named(self) -> None:
        self.plant("docs/architecture.md", "\n## Source\n" + "".join(f"| `{folder}` | job |\n" for folder in FOLDERS))
        for folder in FOLDERS:
            self.plant(f"src/{folder}/a.h", '#include "runtime/api/a.h"')
        self.plant("src/runtime/arch/x86_64/arch_cpu.h", "enum { RAX };")
        self.plant("src/runtime/high/b.c", '#include "arch_cpu.h"\n#include "runtime/low/a.h"')
        self.assertEqual(self.command(CHECK, self.folder).status, 0)
        for file, text, words in FAULTS:
            with self.subTest(words=words):
                self.plant(f"src/{file}", text)
                result = self.command(CHECK, self.folder)
                (self.folder / "src" / file).unlink()
                self.assertEqual((result.status, result.stderr.count("\n")), (1, 1), result.stderr)
                self.assertIn(words, result.stderr)
