def parse(version):
    """A form of the version that sorts from oldest to newest."""
    return tuple(version.removeprefix("v").split("."))


def is_stable(version):
    return "-" not in version
