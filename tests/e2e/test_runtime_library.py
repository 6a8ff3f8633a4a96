"""The built runtime is entered between any two instructions, and so must leave the vector registers alone."""
import re
import subprocess

from harness import BUILD, EndToEnd, needs

LIBRARY = BUILD / "lib/ranksan/libranksan.so"
WIDE_REGISTER = re.compile(r"%([xyz]?mm\d|k\d|st\b)")
# Those of vectors.S, which restore the registers or run while they are saved.
HAND_WRITTEN = re.compile(r"(read|replay|dry_run)_([xyz]mm|mask)")


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


def functions_in(path: object) -> set[str]:
    return {name.split(".")[0] for name in re.findall(r" [tT] (\S+)", output_of("nm", path))}


@needs("translator")
class RuntimeLibrary(EndToEnd):
    def test_only_function_calls_and_hand_written_code_use_vector_registers(self) -> None:
        stubs = {name for path in BUILD.glob("src/mpi/**/mpi-stubs.dir/**/*.o") for name in functions_in(path)}
        pieces = re.split(r"\n[0-9a-f]+ <([^>.]+)[^>]*>:\n", output_of("objdump", "-d", "--no-show-raw-insn", LIBRARY))
        users = {name for name, code in zip(pieces[1::2], pieces[2::2]) if WIDE_REGISTER.search(code)}
        self.assertIn("replay_ymm", users)
        self.assertEqual({name for name in users - stubs if not HAND_WRITTEN.fullmatch(name)}, set())

    def test_no_arithmetic_helper_of_libgcc_is_linked(self) -> None:
        """Whether one uses vector registers depends on how that compiler was built."""
        names = re.findall(r"\b__\w+[sdt][if][234]\b", output_of("nm", LIBRARY))
        self.assertEqual(names, [])
