"""The compilers and MPIs of the matrix. tools/dev installs Debian's; those of conda-forge are
installed here, at their first use."""
import dataclasses
import fcntl
import os
import pathlib
import shutil

from harness import build, run

CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache")
PREFIXES = CACHE / "tracefit" / "toolchains"
OLDEST_GLIBC = "2.28"
PACKAGES = {
    "clang-18": "clangxx=18",
    "gcc-8": "gcc_impl_linux-64=8.5 gxx_impl_linux-64=8.5 gfortran_impl_linux-64=8.5 "
             "sysroot_linux-64=2.28",
    "gcc-9": "gcc_impl_linux-64=9 gxx_impl_linux-64=9 gfortran_impl_linux-64=9 "
             "sysroot_linux-64=2.28",
    "gcc-15": "gcc_impl_linux-64=15 gxx_impl_linux-64=15 gfortran_impl_linux-64=15",
    "rhel-8": "python=3.6 elfutils libhwloc=2 libunwind jansson libcapstone zlib",
    "nvcc": "cuda-nvcc-impl=13",
    "openmpi-5": "openmpi=5.0",
    "mpich-3": "mpich=3.4=h*",  # the builds named external_* are empty
    "mpich-5": "mpich=5.0=h*",
}
LANGUAGES = {".c": "c", ".cpp": "cxx", ".f90": "fortran", ".F90": "fortran"}


def cached(name, packages, fill):
    """The prefix `name`, which `fill` makes unless it holds these packages already."""
    prefix = PREFIXES / name
    installed = prefix / "installed.txt"
    PREFIXES.mkdir(parents=True, exist_ok=True)
    with open(PREFIXES / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text() != packages:
            shutil.rmtree(prefix, ignore_errors=True)
            fill(prefix)
            installed.write_text(packages)
    return prefix


def install(name):
    """The prefix that holds PACKAGES[name]."""
    def create(prefix):
        assert shutil.which("micromamba"), f"{name} needs micromamba on the path"
        run("micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel",
            "conda-forge", "--prefix", prefix, *PACKAGES[name].split(), timeout=1200,
            CONDA_OVERRIDE_GLIBC=OLDEST_GLIBC)

    return cached(name, PACKAGES[name], create)


def unpack(*packages):
    """A prefix with packages of Debian that would change the system's compilers if installed."""
    def download(prefix):
        prefix.mkdir()
        run("env", "-C", prefix, "apt-get", "download", *packages, timeout=1200)
        for archive in prefix.glob("*.deb"):
            run("dpkg", "--extract", archive, prefix)

    return cached(packages[0], " ".join(packages), download)


@dataclasses.dataclass(frozen=True)
class Toolchain:
    """A command for each language. `flags` are those that every command needs."""
    name: str
    c: str
    cxx: str
    fortran: str | None = None
    flags: tuple = ()
    launcher: tuple = ()

    def installed(self):
        """With whole paths, where it comes from conda-forge."""
        if self.name not in PACKAGES:
            return self
        folder = install(self.name) / "bin"
        commands = {language: str(folder / getattr(self, language))
                    for language in set(LANGUAGES.values()) if getattr(self, language)}
        launcher = self.launcher and (str(folder / self.launcher[0]), *self.launcher[1:])
        flags = (*self.flags, f"-Wl,-rpath,{folder.parent}/lib")
        return dataclasses.replace(self, launcher=launcher, flags=flags, **commands)

    def command(self, source):
        return getattr(self, LANGUAGES[pathlib.Path(source).suffix])

    def build(self, source, *flags, traced=True):
        """As harness.build, with the command that the suffix asks for."""
        return build(source, *self.flags, *flags, compiler=self.command(source), traced=traced)

    def mpirun(self, ranks):
        """The words to put before a command."""
        return [*self.launcher, "-n", str(ranks)]


# conda-forge's compilers link against an older libc than the one that tracefit was built with.
OLDER_LIBC = ("-Wl,--allow-shlib-undefined",)
CONDA_GCC = [f"x86_64-conda-linux-gnu-{name}" for name in ("gcc", "g++", "gfortran")]
COMPILERS = {compiler.name: compiler for compiler in [
    Toolchain("clang-14", "clang-14", "clang++-14"),
    Toolchain("clang-15", "clang-15", "clang++-15"),
    Toolchain("clang-18", "clang", "clang++", flags=OLDER_LIBC),
    Toolchain("clang-22", "clang-22", "clang++-22", "flang-22"),
    Toolchain("gcc-8", *CONDA_GCC, OLDER_LIBC),
    Toolchain("gcc-9", *CONDA_GCC, OLDER_LIBC),
    Toolchain("gcc-12", "gcc-12", "g++-12", "gfortran-12"),
    Toolchain("gcc-15", *CONDA_GCC, OLDER_LIBC),
]}
MPIS = {mpi.name: mpi for mpi in [
    Toolchain("openmpi-4", "mpicc.openmpi", "mpicxx.openmpi", "mpifort.openmpi",
              launcher=("mpirun.openmpi",)),
    Toolchain("openmpi-5", "mpicc", "mpicxx", "mpifort",
              launcher=("mpirun", "--oversubscribe", "--bind-to", "none")),
    Toolchain("mpich-3", "mpicc", "mpicxx", "mpifort", launcher=("mpirun", "-iface", "lo")),
    Toolchain("mpich-4", "mpicc.mpich", "mpicxx.mpich", "mpifort.mpich",
              launcher=("mpirun.mpich",)),
    Toolchain("mpich-5", "mpicc", "mpicxx", "mpifort", launcher=("mpirun",)),
]}
