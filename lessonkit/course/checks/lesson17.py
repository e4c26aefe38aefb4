"""Lesson 17's exercises."""

import os
from collections.abc import Callable
from pathlib import Path

from lessonkit.course.checks import Exercise, expect, expect_call, folder, try_call

MOUNTS = ("--bind", "--ro-bind", "--ro-bind-try", "--tmpfs")


def keeps_a_short_list(clean_environment: Callable[..., object]) -> None:
    homes = dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR"], "scratch")
    for more, home, why in [
        ({"DATABASE_URL": "made-up"}, "scratch", "Keep only what is in KEPT, and set three more."),
        ({"HOME": "mine", "MY_PATH": "x"}, "scratch", "HOME is replaced, and MY_PATH is not PATH."),
        ({}, Path("scratch"), "A variable's value has to be a string."),
    ]:
        given, wanted = {"PATH": "bin"} | more, {"PATH": "bin"} | homes
        expect_call(clean_environment, given, home, gives=wanted, why=why)


def sees_each_change(changes_outside: Callable[..., object]) -> None:
    with folder({"shop/a": "", "shop-old/a": ""}) as root:
        for event, arguments, wanted, what in [
            ("os.remove", ("../a", -1), True, "deleting ../a"),
            ("os.remove", ("a", -1), False, "deleting a file of the project"),
            ("os.remove", ("../shop/a", -1), False, "a path that comes back into the project"),
            ("os.remove", (str(root / "shop-old/a"), -1), True, "the folder next door"),
            ("os.rename", ("../a", "a", -1, -1), True, "moving a file in from outside"),
            ("os.rename", ("a", "../a", -1, -1), True, "moving a file out"),
            ("open", ("../a", "w", os.O_WRONLY | os.O_TRUNC), True, "writing ../a"),
            ("open", ("../a", "r+", os.O_RDWR), True, "opening ../a to read and write"),
            ("open", ("../a", "r", os.O_RDONLY), False, "reading ../a"),
            ("open", (1, "w", os.O_WRONLY), False, "a file that is open already"),
            ("os.listdir", ("..",), False, "any other event"),
        ]:
            got = changes_outside(event, arguments, root / "shop")
            expect(bool(got) == wanted, f"For {what}, return {wanted}.")


def mounts_in_order(bubblewrap: Callable[..., object]) -> None:
    with folder({"opt/shop/.git/HEAD": "", "opt/shop/.venv/pyvenv.cfg": ""}) as root:
        shop, missing = root / "opt/shop", root / "lib64"
        readable = [shop / ".git", missing, str(shop / ".venv"), str(root / "opt")]
        _, words = try_call(bubblewrap, shop, readable)
    expect(isinstance(words, list) and words[:1] == ["bwrap"], 'Return ["bwrap", ...].')
    expect("--unshare-all" in words, "Without --unshare-all, it has the network.")
    mounts = [(Path(words[n + 1]), word) for n, word in enumerate(words[:-1]) if word in MOUNTS]
    expect((missing, "--ro-bind") not in mounts, "--ro-bind fails for a path that is missing.")

    def mount_of(path: Path) -> str:
        return next((how for at, how in reversed(mounts) if path.is_relative_to(at)), "")

    expect("--ro" in mount_of(shop / ".git"), ".git should be read-only, and a later mount wins.")
    expect("--ro" in mount_of(shop / ".venv"), ".venv is in `readable` too, so it is read-only.")
    expect(mount_of(shop) == "--bind", "The project should be writable, even inside /opt.")
    expect("--ro" in mount_of(root / "opt"), "Each path in `readable` should be read-only.")


EXERCISES = {
    "17.1": Exercise(
        "A home of its own",
        keeps_a_short_list,
        hints=(
            "Go through `environment`, and keep a variable if its name is in KEPT.",
            "dict.fromkeys(names, str(home)) gives the other three, and | joins two dictionaries.",
        ),
    ),
    "17.2": Exercise(
        "More ways to lose a file",
        sees_each_change,
        hints=(
            "First make a list of the paths that the event would change. A rename changes two.",
            "As in exercise 02.1: (project / path).resolve().is_relative_to(project).",
        ),
    ),
    "17.3": Exercise(
        "Walls in the right order",
        mounts_in_order,
        hints=(
            "Put all the paths, the project too, in one dictionary from a Path to its option.",
            "Sorted, a folder comes before everything that is in it.",
        ),
    ),
}
