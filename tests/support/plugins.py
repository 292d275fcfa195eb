"""The libraries and the host that several tests share."""
from harness import SHARED, build

SPINNING = SHARED / "spinning"


def plugin(inner, *flags, **options):
    return build(SPINNING / "plugin.c", "-shared", "-fPIC", f"-DINNER={inner}", *flags, **options)


def host(*flags, **options):
    return build(SPINNING / "host.c", *flags, **options)
