"""The host side of GPU programs. The same programs run on doubles of CUDA and HIP, and on a real GPU."""
import os
import shutil
import sys
import unittest
from importlib.util import find_spec
from pathlib import Path
from typing import Mapping, Sequence

from harness import MPIS, ROOT, EndToEnd, Result, build, large, levels, needs, run
from harness.cases import Case

PROGRAMS = ROOT / "tests/e2e/programs/gpu"
HIDDEN = {"DEVICE_MEMORY_IS_HIDDEN": "1"}


class GpuTest(EndToEnd):
    def judge(self, name: str, program: Path, *options: str, env: Mapping[str, str] | None = None) -> Result:
        case = Case(PROGRAMS / name)
        result = self.check(*options, *(["-n", str(case.ranks)] if case.ranks else []), program, env=env)
        case.judge(result)
        return result


class Doubles(GpuTest):
    def library(self, name: str, source: str, *flags: str) -> Path:
        built = build(PROGRAMS / source, "-g0", "-shared", "-fPIC", f"-Wl,-soname,{name},-Bsymbolic", *flags)
        (self.folder / name).unlink(missing_ok=True)
        (self.folder / name).symlink_to(built)
        return built

    def runtime(self, kind: str) -> list[str]:
        """What a program is linked with."""
        flags = [str(PROGRAMS / "kernels_double.c")]
        if kind == "hip":
            hip = self.library("libamdhip64.so.6", "runtime_double.c", "-DHIP", str(PROGRAMS / "driver_double.c"))
            return [*flags, "-DHIP", str(hip)]
        driver = self.library("libcuda.so.1", "driver_double.c")
        if kind == "static":
            return [*flags, str(build(PROGRAMS / "runtime_double.c", "-g0", "-c", "-fPIC"))]
        return [*flags, str(self.library("libcudart.so.13", "runtime_double.c"))] if kind == "shared" else [str(driver)]

    def run_on(self, kind: str, name: str, *options: str, mpi: str | None = None,
               env: Mapping[str, str] | None = None) -> Result:
        program = build(PROGRAMS / name, *self.runtime(kind), mpi=mpi)
        return self.judge(name, program, *options, env={"LD_LIBRARY_PATH": str(self.folder), **(env or {})})

    @needs("translator")
    def test_copies_with_the_static_runtime(self) -> None:
        self.run_on("static", "copies.c", env=HIDDEN)

    @needs("translator")
    def test_copies_with_the_shared_runtime(self) -> None:
        self.run_on("shared", "copies.c", env=HIDDEN)

    @needs("translator")
    def test_copies_with_hip(self) -> None:
        self.run_on("hip", "copies.c", env=HIDDEN)

    @needs("translator")
    def test_streams(self) -> None:
        self.run_on("static", "streams.c")

    @needs("translator")
    def test_streams_with_hip(self) -> None:
        self.run_on("hip", "streams.c")

    @needs("translator")
    def test_the_driver_api(self) -> None:
        self.run_on("driver", "driver_api.c")

    def test_the_host_reads_device_memory(self) -> None:
        self.run_on("shared", "host_reads_device.c", env=HIDDEN)

    def test_a_correct_exchange_is_clean(self) -> None:
        self.run_on("static", "clean_halo_exchange.c", mpi="mpich")

    def test_mpi_buffers(self) -> None:
        self.run_on("shared", "mpi_buffers.c", mpi="mpich")

    def test_mpi_buffers_with_hip(self) -> None:
        self.run_on("hip", "mpi_buffers.c", mpi="openmpi")

    def test_mpi_does_not_touch_hidden_memory(self) -> None:
        program = build(PROGRAMS / "clean_hidden_memory.c", *self.runtime("static"), mpi="mpich")
        transport = self.library("libuct_cuda.so.0", "empty.c")  # with which any MPI may be GPU-aware
        for level in levels():
            self.judge("clean_hidden_memory.c", program, level,
                       env={"LD_LIBRARY_PATH": str(self.folder), "LD_PRELOAD": str(transport), **HIDDEN})

    def test_an_mpi_that_is_not_gpu_aware(self) -> None:
        for mpi, level in zip(MPIS, levels()):
            result = self.run_on("static", "not_gpu_aware.c", level, mpi=mpi, env=HIDDEN)
            self.assertEqual(result.kinds, ["mpi-buffer"])


def has_gpu() -> bool:
    return bool(shutil.which("nvcc") and shutil.which("nvidia-smi")) and run(["nvidia-smi", "-L"]).status == 0


@unittest.skipUnless(has_gpu(), "needs nvcc and an NVIDIA GPU")
class RealCuda(GpuTest):
    AWARE = {"OMPI_MCA_opal_cuda_support": "true"}

    def compile(self, name: str, *flags: str) -> Path:
        mpi: Sequence[str] = []
        if Case(PROGRAMS / name).ranks:
            mpi = [word for word in run(["mpicc.openmpi", "-show"]).stdout.split() if word[:2] in ("-I", "-L", "-l")]
        program = self.folder / "program"
        result = self.command("nvcc", "-g", "-DREAL_CUDA", "-arch=native", PROGRAMS / name, PROGRAMS / "kernels.cu",
                              *mpi, *flags, "-o", program)
        result.require(result.status == 0, "nvcc failed")
        return program

    def run_real(self, name: str, *flags: str, env: Mapping[str, str] | None = None) -> Result:
        return self.judge(name, self.compile(name, *flags), env=env)

    def require_gpu_aware_mpi(self) -> None:
        if "mpi_built_with_cuda_support:value:true" not in run(["ompi_info", "--parsable", "--all"]).stdout:
            self.skipTest("needs an Open MPI with CUDA support")

    def test_copies(self) -> None:
        self.run_real("copies.c")

    def test_copies_with_the_shared_runtime(self) -> None:
        self.run_real("copies.c", "-cudart=shared")

    def test_streams(self) -> None:
        self.run_real("streams.c")

    def test_the_driver_api(self) -> None:
        self.run_real("driver_api.c", "-lcuda")

    def test_the_host_reads_device_memory(self) -> None:
        self.run_real("host_reads_device.c")

    def test_kernels_and_libraries_are_clean(self) -> None:
        self.run_real("clean_toolkit.cu", "-lcublas", "-lcufft")

    @unittest.skipUnless(find_spec("cupy"), "needs CuPy")
    def test_cupy_is_clean(self) -> None:
        self.check(sys.executable, PROGRAMS / "clean_arrays.py").require_clean()

    def test_a_correct_exchange_is_clean(self) -> None:
        self.require_gpu_aware_mpi()
        program = self.compile("clean_halo_exchange.c")
        for level in levels():
            self.judge("clean_halo_exchange.c", program, level, env=self.AWARE)

    def test_mpi_buffers(self) -> None:
        self.require_gpu_aware_mpi()
        self.run_real("mpi_buffers.c", env=self.AWARE)

    def test_an_mpi_that_is_not_gpu_aware(self) -> None:
        self.run_real("not_gpu_aware.c", env={"OMPI_MCA_opal_cuda_support": "false"})


@large
class OnTheProcessor(GpuTest):
    def run_opencl(self, **env: str) -> None:
        vendors = self.write("vendors/pocl.icd", "libpocl.so.2\n").parent
        self.judge("opencl.c", build(PROGRAMS / "opencl.c", "-lOpenCL", mpi="mpich"),
                   env={"OCL_ICD_VENDORS": str(vendors), "POCL_CACHE_DIR": str(self.folder / "cache"), **env})

    def test_opencl(self) -> None:
        self.run_opencl(HWLOC_COMPONENTS="-opencl")

    def test_opencl_that_mpi_init_has_loaded(self) -> None:
        self.run_opencl(HWLOC_COMPONENTS="opencl")

    @needs("x86_64")
    def test_openmp_offload(self) -> None:
        libraries = Path(os.path.realpath(shutil.which("clang") or "")).parents[1] / "lib"
        program = build(PROGRAMS / "offload.c", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", compiler="clang")
        self.judge("offload.c", program, env={"OMP_TARGET_OFFLOAD": "mandatory", "LD_LIBRARY_PATH": str(libraries)})
