"""Installations and packages work by themselves, wherever they are put."""
import os
import re
import shutil
import unittest
from pathlib import Path

from harness import BUILD, CASES, RANKSAN, ROOT, EndToEnd, Result, build, large
from harness.jobs import Word, check, run

FAULTY = ROOT / "examples/halo.c"
MPI_AREAS = "stories reported mpi-calls mpi-clean mpi-errors messages collectives one-sided rma variables".split()


class Installation(EndToEnd):
    def succeed(self, *words: Word, env: dict[str, str] | None = None) -> Result:
        result = run(words, self.folder, env, timeout=900)
        self.assertEqual(result.status, 0, result.stdout + result.stderr)
        return result

    def install(self) -> Path:
        self.succeed("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        return (self.folder / "first").rename(self.folder / "moved here")

    def expect_finding(self, prefix: Path, program: Path, env: dict[str, str] | None = None) -> None:
        result = check(["-n", "2", program], self.folder, env, tool=[prefix / "bin/ranksan"])
        self.assertEqual((result.status, result.kinds), (66, ["mpi-buffer"]), result.stderr)

    def files_in_use(self, prefix: Path) -> set[str]:
        """What a checked shell and its supervisor have mapped."""
        maps = self.succeed(prefix / "bin/ranksan", "sh", "-c", "cat /proc/$$/maps /proc/$PPID/maps; :").stdout
        return set(re.findall(r" (/.*)", maps))


class Packages(Installation):
    def test_installation_can_be_moved_and_needs_no_build_tree(self) -> None:
        prefix = self.install()
        self.expect_finding(prefix, build(FAULTY, "-O0", mpi="openmpi"))
        used = self.files_in_use(prefix)
        self.assertLessEqual({f"{prefix}/bin/ranksan", f"{prefix}/lib/ranksan/libranksan.so"}, used)
        self.assertEqual([file for file in used if file.startswith((str(BUILD), str(ROOT)))], [])
        self.assertEqual([file for file in prefix.rglob("*") if file.is_symlink()], [])

    def test_tarball_and_deb(self) -> None:
        tarball, deb = self.succeed(ROOT / "scripts/package", self.folder).stdout.splitlines()
        program = build(FAULTY, "-O0", mpi="mpich")

        self.succeed("tar", "-xf", tarball)
        prefix = Path(tarball.removesuffix(".tar.gz"))
        self.expect_finding(prefix, program)
        self.assertEqual(list(prefix.rglob("lib[cm].so*")), [])
        outside = {Path(file).name for file in self.files_in_use(prefix) if not file.startswith(str(prefix))}
        self.assertEqual([name for name in outside if re.match(r"lib(?![cm]\.so)", name)], [])

        self.succeed("dpkg-deb", "--extract", deb, "deb")
        self.expect_finding(self.folder / "deb/usr", program)
        self.assertRegex(self.succeed("dpkg-deb", "--field", deb, "Depends").stdout, "libdw1.*libjansson")


class FurtherMpis(Installation):
    def without_layer(self) -> Path:
        prefix = self.install()
        next(prefix.glob("lib/ranksan/libranksan-mpi-mpich*.so")).unlink()
        return prefix

    def test_a_missing_layer_is_built_once_on_first_use(self) -> None:
        prefix, program = self.without_layer(), build(FAULTY, "-O0", mpi="mpich")
        result = check(["-n", "2", program], self.folder, tool=[prefix / "bin/ranksan"])
        self.assertEqual((result.kinds, result.stderr.count("Building")), (["mpi-buffer"], 1), result.stderr)
        self.assertEqual(list(prefix.rglob("building-*")), [])

    def test_wrappers_that_quote_and_crays(self) -> None:
        """The compiler stops once the flags have named the MPI, since the rest is as on first use."""
        compiler = self.write("cc", '#!/bin/sh\n[ "$1" != -E ] && exec gcc "$@"\necho "$@"; exit 1\n')
        wrappers = ['echo gcc -I\\"/opt/my mpi\\" -lmpich',
                    '[ "$1" = --cray-print-opts=all ] && echo \\"-I/opt/my mpi\\" -lmpich']
        for wrapper in (self.write(f"wrapper{i}", f"#!/bin/sh\n{body}\n") for i, body in enumerate(wrappers)):
            for script in (compiler, wrapper):
                script.chmod(0o755)
            result = self.command(BUILD / "bin/ranksan-add-mpi", wrapper, env={"CC": str(compiler)})
            self.assertRegex(result.stdout, r"layer for mpich\d\n-E .* -I/opt/my mpi ")

    def test_what_is_no_wrapper_is_refused(self) -> None:
        for wrong in ("gcc", "/nowhere/mpicc"):
            result = self.command(BUILD / "bin/ranksan-add-mpi", wrong)
            self.assertEqual(result.status, 125)
            self.assertIn(f"{wrong} is no MPI compiler wrapper", result.stderr)

    def try_conda_forge(self, name: str) -> None:
        if not shutil.which("micromamba"):
            raise unittest.SkipTest("needs micromamba")
        mpi, prefix = BUILD / f"tests/{name}5", self.install()
        if not (mpi / "bin/mpicc").exists():
            self.succeed("micromamba", "create", "-qy", "-p", mpi, "-c", "conda-forge", f"{name}=5", "gfortran")
        self.succeed(prefix / "bin/ranksan-add-mpi", mpi / "bin/mpicc")
        for wrapper in ("mpicc", "mpicxx", "mpif90"):
            script = (f"#!/bin/sh\nexport OMPI_FC={mpi}/bin/gfortran MPICH_FC={mpi}/bin/gfortran\n"
                      f'exec {mpi}/bin/{wrapper} "$@" -Wl,-rpath,{mpi}/lib\n')
            self.write(f"wrappers/{wrapper}.{name}", script).chmod(0o755)
        self.succeed(ROOT / "tests/run", "--mpi", name, *(CASES / area for area in MPI_AREAS),
                     env={"PATH": f"{self.folder}/wrappers:{os.environ['PATH']}", "RANKSAN_BUILD": str(prefix)})

    @large
    def test_open_mpi_5(self) -> None:
        self.try_conda_forge("openmpi")

    @large
    def test_mpich_5(self) -> None:
        self.try_conda_forge("mpich")


class Help(EndToEnd):
    def completions(self, line: str) -> list[str]:
        script = 'source "$1"; COMP_LINE=$3 COMP_POINT=${#3}; _ranksan "$2"; echo "" "${COMPREPLY[@]}"'
        return self.command("bash", "-c", script, "-", ROOT / "packaging/completion.bash", RANKSAN, line).stdout.split()

    def test_manual_and_completion_have_every_option(self) -> None:
        options = re.findall(r"^  (-[\w-]+=?)", self.ranksan("--help").stdout, re.MULTILINE)
        self.assertIn("--level=", options)
        manual = self.command("man", "--warnings", "-E", "ascii", "-l", BUILD / "share/man/man1/ranksan.1")
        self.assertEqual(manual.stderr, "")
        self.assertEqual(re.findall(r"^ {7}(-[\w-]+=?)", manual.stdout, re.MULTILINE), options)
        self.assertEqual(self.completions("ranksan -"), options)

    def test_completion_follows_the_command_line(self) -> None:
        self.assertEqual(self.completions("ranksan -q --level=c"), ["calls"])
        self.assertEqual(self.completions("ranksan -n "), [])
        self.assertIn("mpiexec", self.completions("ranksan --level=calls -n 2 mpiex"))
        self.assertEqual(self.completions("ranksan ./app --lev"), [])


class Dependencies(EndToEnd):
    def on_bare_machine(self, user: int) -> Result:
        stand_ins = {"dpkg-query": "echo installed cmake", "id": f"echo {user}", "sudo": "false",
                     "apt-get": 'echo "$@" >> asked'}
        for name, body in stand_ins.items():
            self.write(f"bin/{name}", f"#!/bin/sh\n{body}\n").chmod(0o755)
        return self.command(ROOT / "scripts/dependencies", "test", env={"PATH": f"{self.folder}/bin:/usr/bin:/bin"})

    def test_a_library_that_is_too_old_is_named_with_its_packages(self) -> None:
        self.write("old/include/Zydis/Zydis.h", "#define ZYDIS_VERSION 0x0003000200010000ULL\n")
        result = self.command("cmake", "-S", ROOT, "-B", "tree", f"-DCMAKE_PREFIX_PATH={self.folder}/old")
        self.assertNotEqual(result.status, 0)
        self.assertRegex(result.stderr, r"Zydis 4 is needed, and the one in \S*/old/include is older.*libzydis-dev")

    def test_root_installs_what_is_missing(self) -> None:
        self.assertEqual(self.on_bare_machine(user=0).status, 0)
        asked = (self.folder / "asked").read_text().split()
        self.assertLessEqual({"update", "install", "libzydis-dev", "mpich"}, set(asked))
        self.assertNotIn("cmake", asked)

    def test_other_users_are_told_the_command(self) -> None:
        result = self.on_bare_machine(user=1000)
        self.assertEqual(result.status, 1)
        self.assertRegex(result.stderr, "sudo .*apt-get install .*libzydis-dev")
        self.assertFalse((self.folder / "asked").exists())
