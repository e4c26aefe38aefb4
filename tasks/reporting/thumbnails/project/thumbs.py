from pathlib import PurePosixPath

from geometry import shrink_to_fit


def thumbnail_size(picture, longest=100):
    return shrink_to_fit(picture["height"], picture["width"], longest)


def thumbnail_name(picture, longest=100):
    width, height = thumbnail_size(picture, longest)
    path = PurePosixPath(picture["file"])
    return f"{path.stem}-{width}x{height}{path.suffix}"
