"""The libraries and the host that several tests share."""
import pathlib

from harness import build

HERE = pathlib.Path(__file__).parent


def plugin(inner, *flags, **options):
    return build(HERE / "plugin.c", "-shared", "-fPIC", f"-DINNER={inner}", *flags, **options)


def host(*flags, **options):
    return build(HERE / "host.c", *flags, **options)
