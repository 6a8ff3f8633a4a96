from spack.package import CMakePackage, depends_on, license, requires, version


class Ranksan(CMakePackage):
    """Finds memory errors and MPI misuse in an unmodified MPI program."""

    has_code = False  # it is built from a checkout, with `spack dev-build`

    license("MIT")
    version("0.1.0")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:", policy="one_of")
    depends_on("c", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("mpi")
    depends_on("zydis@4:", when="target=x86_64:")
    depends_on("elfutils@0.186:")
    depends_on("libiberty")
    depends_on("jansson@2.11:")
    depends_on("libxml2@2.9:")
    depends_on("zstd@1.4:")

    def cmake_args(self):
        return [self.define("RANKSAN_MPICC", self.spec["mpi"].mpicc)]
