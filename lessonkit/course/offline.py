"""The offline class: gather the course, its wheels and its models into one folder.

A bundle is a copy of the course plus `offline/`, which holds `wheels/`, `bundle.json`, and in
`home/` the files that belong in a learner's LESSONKIT_HOME. `start.py` knows what to do with it.
"""

import filecmp
import platform
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from lessonkit import settings, stored
from lessonkit.codemap import embeddings
from lessonkit.course.lab import files_in
from lessonkit.errors import LessonkitError
from lessonkit.gguf import files, wheel
from lessonkit.kind import Kind
from lessonkit.model.launch import fetch, resolve
from lessonkit.paths import PACKAGE, home, write_whole
from lessonkit.server import catalog
from lessonkit.server.recorded import Recording

VERSION = 1
SOURCE = PACKAGE.parent
FILES = "start.py conftest.py pyproject.toml requirements.txt requirements-dev.txt"
FILES += " README.md CHANGELOG.md CONTRIBUTING.md"
FOLDERS = "lessonkit notebooks agents sample_project tasks tests docs scripts benchmarks"
Report = Callable[[str], None]


class Bundle(BaseModel):
    version: int = VERSION
    platforms: list[str] = []
    model: str = "practice"  # or an alias, or with a slash: a path inside `home/`

    @classmethod
    def load(cls, offline: Path) -> "Bundle":
        advice = "Copy the whole bundle again, or make a new one."
        return stored.load(offline / "bundle.json", cls, "a bundle's list", advice, VERSION)


def this_platform() -> str:
    """What decides which wheels pip takes. `start.py` words it the same way."""
    major, minor, _ = platform.python_version_tuple()
    return f"{platform.system()} {platform.machine()}, Python {major}.{minor}"


def make_bundle(folder: Path, model: str | None, report: Report) -> Bundle:
    """Make a bundle, or add this platform to one. With no `model`, a bundle keeps its own."""
    offline = folder / "offline"
    check_places(folder)
    bundle = Bundle.load(offline) if (offline / "bundle.json").exists() else Bundle()
    if model:
        report(f"Gathering the chat model, {model}.")
        bundle.model = gather_model(model, offline / "home", report)
    if Kind.of_spec(str((offline / "home" / bundle.model).absolute())) is Kind.GGUF:
        wheel.install(offline / "home" / wheel.FOLDER)
    report("Gathering the embedding model and the course.")
    for name in embeddings.FILES:
        copy(embeddings.model_folder() / name, offline / "home/models/embeddings" / name)
    for name in (*FILES.split(), ".gitignore", *FOLDERS.split()):
        copy(SOURCE / name, folder / name)
    report(f"Gathering the wheels for {this_platform()}.")
    gather_wheels(offline / "wheels")
    bundle.platforms = sorted({*bundle.platforms, this_platform()})
    write_whole(offline / "bundle.json", bundle.model_dump_json(indent=1).encode() + b"\n")
    return bundle


def check_places(folder: Path) -> None:
    if not (SOURCE / "start.py").is_file():
        raise LessonkitError(
            "A bundle is made from a clone of the course, and this lessonkit came from a wheel.",
            "Clone the course, and run `python start.py bundle FOLDER` there.",
        )
    inside = any(folder.resolve().is_relative_to(SOURCE / name) for name in FOLDERS.split())
    taken = folder.exists() and not (folder / "offline/home").is_dir() and any(folder.iterdir())
    if inside or taken or folder.resolve() == SOURCE:
        raise LessonkitError(
            f"{folder} holds other files, or is part of this course.",
            "Name a new folder, or a bundle that you made before.",
        )


def gather_model(spec: str, target: Path, report: Report) -> str:
    """Copy a model or a recording, and return its name in the bundle."""
    spec = fetch(resolve(spec))
    path = Path(spec)
    if spec == "practice":
        return spec
    if path.is_absolute():
        if Kind.of_spec(spec) is Kind.GGUF:
            files.plan(path)  # refuses a damaged one
        elif path.is_file():
            Recording.load(path)
        else:
            catalog.require_config(path)
        for part in files.parts_of(path):
            copy(part, target / "models" / part.name)
        return f"models/{path.name}"
    gather_alias(spec, target, report)
    return spec


def gather_alias(alias: str, target: Path, report: Report) -> None:
    """Foundry finds a model offline if its cache has the model and the catalog's last listing."""
    catalog.find(alias)  # refuses an unknown one
    builds = catalog.chat_models()[alias].variants
    # Only a CPU build runs on every laptop with no further download.
    on_cpu = [b for b in builds if b.info.runtime and b.info.runtime.device_type == "CPU"]
    if not on_cpu:
        raise LessonkitError(f"{alias} has no CPU build.", "Choose another with --model.")
    build = on_cpu[0]
    if not build.is_cached:
        report(f"Downloading {build.id} ({build.info.file_size_mb} MB).")
        catalog.download(build, lambda percent: None)
    cache = Path("foundry/cache/models")
    within = Path(build.get_path()).resolve().relative_to((home() / cache).resolve())
    for name in (within, "foundry.modelinfo.json"):
        copy(home() / cache / name, target / cache / name)


def gather_wheels(target: Path) -> None:
    """`pip wheel`, not `pip download`: it builds what comes as source, while there is a network."""
    project = tomllib.loads((SOURCE / "pyproject.toml").read_text(encoding="utf-8"))
    building = [*project["build-system"]["requires"], "editables"]  # for `pip install --editable`
    wanted = ["--requirement", str(SOURCE / "requirements.txt"), *building]
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", str(target), *wanted]
    pip = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if pip.returncode:
        raise LessonkitError(
            f"pip could not gather the wheels:\n{pip.stderr.strip()[-1000:]}",
            "Check the network and the free disk space, then run this again.",
        )


def copy(source: Path, target: Path) -> None:
    """Copy a file or a folder. It can be interrupted and run again: no file is ever half there."""
    for file in files_in(source) if source.is_dir() else [source]:
        place = target / file.relative_to(source)
        if not (place.exists() and filecmp.cmp(file, place)):
            place.parent.mkdir(parents=True, exist_ok=True)
            draft = place.with_name(f"{place.name}.part")
            shutil.copy2(file, draft)
            draft.replace(place)


def adopt(offline: Path) -> None:
    """On a learner's machine: put the models in place, and choose the chat model if none is."""
    bundle, saved = Bundle.load(offline), settings.load()
    copy(offline / "home", home())
    if saved.model in (None, "practice") and not saved.base_url:
        saved.model = str(home() / bundle.model) if "/" in bundle.model else bundle.model
        settings.save(saved)


if __name__ == "__main__":
    try:
        print(f"Copying the bundle's models to {home()}.", file=sys.stderr)
        adopt(Path(sys.argv[1]))
    except (LessonkitError, OSError) as error:
        room = "\nCheck that the disk has room, then run this again." * isinstance(error, OSError)
        sys.exit(f"{error}{room}")
