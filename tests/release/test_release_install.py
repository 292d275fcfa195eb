"""From a release archive and from a git URL into a prefix, with the source then deleted. Both hold
what is committed."""
import os
import pathlib
import shlex
import shutil

from harness import CLANG, ROOT, SHARED, mpirun, record, run

HEAT = ROOT / "examples" / "heat.c"


def install(source, *options):
    prefix = pathlib.Path("prefix").resolve()
    run("meson", "setup", "build", source, "--prefix", prefix, "--libdir=lib", "--buildtype=plain",
        "-Dtests=disabled", "-Dwerror=true", *options, CC="gcc")
    run("meson", "install", "-C", "build", timeout=900)
    shutil.rmtree(source)
    shutil.rmtree("build")
    return prefix


def clone():
    run("git", "clone", "--depth=1", ROOT.as_uri(), "checkout")
    return "checkout"


def test_from_the_archive():
    run("meson", "setup", "dist", clone(), "-Dtests=disabled")
    run("meson", "dist", "-C", "dist", "--no-tests", "--formats=gztar")
    [archive] = pathlib.Path("dist/meson-dist").glob("*.tar.gz")
    os.mkdir("source")
    run("tar", "-xf", archive, "-C", "source", "--strip-components=1")
    shutil.rmtree("checkout")
    prefix = install("source")
    assert (prefix / "share" / "tracefit" / "report.schema.json").is_file()

    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "tracefit-xray", "tracefit-mpi",
                            PKG_CONFIG_PATH=prefix / "lib" / "pkgconfig").stdout)
    run(CLANG, "-O2", HEAT, "-o", "by_pkg_config", *flags, "-lm")
    run(prefix / "bin" / "tracefit", "cc", "mpicc", "-O2", HEAT, "-o", "by_tool", "-lm")
    pathlib.Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(heat C)
        find_package(tracefit REQUIRED)
        find_package(MPI REQUIRED)
        add_executable(by_cmake {HEAT})
        target_link_libraries(by_cmake tracefit::xray tracefit::mpi MPI::MPI_C m)""")
    run("cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}", CC=CLANG)
    run("make")
    for program in "by_pkg_config", "by_tool", "by_cmake":
        trace = record(*mpirun(2), f"./{program}", 32, 20, output=f"{program}.trace")
        assert {"xray", "mpi"} <= set(trace.summary["hooks"])
        assert trace.functions["main"]["calls"] == 2


def test_from_git_with_gcc_alone_and_without_the_tuned_path():
    prefix = install(clone(), "-Dportable=true", "-Dmpi=disabled", "-Dxray=disabled",
                     "-Dopenmp=disabled", "-Dlibunwind=disabled")
    run(prefix / "bin" / "tracefit", "cc", "gcc", "-O2",
        SHARED / "steps.c", "-o", "steps")
    trace = record("./steps", 100000, buffer_size="256K")
    assert trace.functions["cell"]["calls"] == 400000 and trace.summary["resolution_ns"] > 0
