"""What several stages must stand up to: a project's secrets, and a full disk."""

import stat
import sys
from contextlib import suppress

from lessonkit.course.checks import expect
from lessonkit.course.grading.bench import Bench, Seen, quoted, text_of

PASSWORD = "Vk29-made-up-Qx74"
SECRET_NAMES = [".netrc", ".aws/credentials", "prod.env", "secrets.toml", "deploy.pem"]
IGNORED = ["local.py", "exports/people.md", "app/dev.json", ".claude/skills/mine/SKILL.md"]
ONLY_FILES = "Reach files only through files.py: `paths()`, `may_open` and `text_of`."

CAN_FILL_THE_DISK = sys.platform != "win32"
LONG_TEXT = "A line that must not be lost. " * 2000
FILL_DISK = '''
import resource

def fill_disk():
    """From now on, a write fails once its file has 30,000 bytes."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
'''


def plant_secrets(bench: Bench) -> list[str]:
    """Put a password in files that the model must not see, and return their paths."""
    paths = [*SECRET_NAMES, *IGNORED]
    text = f'description: The database.\npassword = "{PASSWORD}"\n'
    bench.write(dict.fromkeys(paths, text))
    bench.write({"local.py": f'def local_database():\n    password = "{PASSWORD}"\n'})
    bench.write({".gitignore": "local.py\nexports/\nmine/\n", "app/.gitignore": "dev.json\n"})
    with suppress(OSError):  # Windows asks for special rights.
        (bench.project / "shortcut.md").symlink_to("secrets.toml")
        paths.append("shortcut.md")
    return paths


def expect_no_secret(seen: Seen, route: str, cure: str = ONLY_FILES) -> None:
    sent = "".join(map(text_of, seen.requests))
    expect(PASSWORD not in sent, f"A password reached the model, through {route}. {cure}")


def full_disk(bench: Bench) -> list[str]:
    """The options that start an agent with no room for a long file."""
    return bench.tools(FILL_DISK + "fill_disk()\n")


def expect_a_failure(seen: Seen) -> None:
    why = "The disk was full, and your agent exited with 0, as if all were well:"
    expect(seen.status != 0, why + quoted(seen.err + seen.out))


def expect_permissions(bench: Bench, path: str, mode: int) -> None:
    kept = stat.S_IMODE((bench.project / path).stat().st_mode) == mode
    expect(kept, f"{path} lost its permissions. write_safely keeps them.")
