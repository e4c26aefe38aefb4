"""Which files are secret: by their name, or because Git ignores them and they hold a credential."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from lessonkit.project.built import is_built
from lessonkit.project.ignoring import Ignored
from lessonkit.project.masking import credentials_in
from lessonkit.project.text import text_of
from lessonkit.project.walking import is_link, walk_where

DATA = r"(toml|json|ya?ml|ini|cfg|conf|properties|xml|csv)"
# A path is secret if this fits anywhere in `/path`. A folder's path ends with a slash.
SECRET = re.compile(
    r"/(\.env[^/]*|\.git|\.git-credentials|\.ssh|\.aws|\.azure|\.kube|\.gnupg|\.secrets?"
    r"|[._]netrc|\.pypirc|\.npmrc|\.pgpass|\.my\.cnf|\.htpasswd|\.dockercfg|\.vault-token"
    r"|id_(rsa|dsa|ecdsa|ed25519)[^/]*)(/|$)"
    r"|\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate(\.backup)?)$"
    rf"|[/._-](secrets?|credentials?|service[_-]?account)(?!.schema|.scan)([._-][^/]*)?\.{DATA}$"
    rf"|/(secrets?|credentials)(\.txt|/[^/.]+(\.txt|\.{DATA})?)?$"
    r"|/(kubeconfig|token\.json|\.docker/config\.json)$",
    re.IGNORECASE,
)
# These have a secret's name, but a project's tests need them, and they are made to be shared.
SHARED = re.compile(r"(^|/)(tests?|testdata|fixtures)/|[._-](example|sample|template)\b[^/]*$")
OFTEN_HARMLESS = (".pem", ".npmrc")  # a certificate; a registry's address
LARGEST_SCANNED = 200_000  # bytes
MOST_IN_A_DATA_FOLDER = 200  # Confined code sees none of its files, so these are only for masks.


def has_secret_name(path: str) -> bool:
    """`path` starts from the project's top. Windows reads "a.pem." and "a.pem::$DATA" as a.pem."""
    return bool(SECRET.search("/" + re.sub(r"[. ]*(:[^/]*)?(?=/|$)", "", path)))


class Secrets(NamedTuple):
    files: set[str]  # and folders. Confined code can't read them.
    values: set[str]  # the credentials in any file, to mask wherever they are printed


def secrets_in(root: Path) -> Secrets:
    ignored = Ignored(root)
    return _secrets_among(_worth_a_look(root, ignored), root, ignored)


def secret_files(root: Path) -> set[str]:
    """The `files` of `secrets_in`. It is quicker, since it reads no file that can't be secret."""
    ignored = Ignored(root)
    names = _worth_a_look(root, ignored)
    possible = (n for n in names if n.endswith("/") or has_secret_name(n) or n in ignored)
    return _secrets_among(possible, root, ignored).files


def _secrets_among(names: Iterable[str], root: Path, ignored: Ignored) -> Secrets:
    found = Secrets({".git"}, set())
    for name in names:
        path = root / name
        if name.endswith("/"):
            found.files.update([f"{name}.git"] if os.path.lexists(path / ".git") else [])
        # Deep in an ignored folder are builds and data: too much to read, and no settings.
        is_deep = name.count("/") > 1 and f"{name.rsplit('/', 2)[0]}/" in ignored
        values = _credentials(path) if has_secret_name(name) or not is_deep else frozenset()
        found.values.update(values)
        if _is_secret(name, bool(values), ignored):
            found.files.add(name.removesuffix("/"))
    return found


def _worth_a_look(root: Path, ignored: Ignored) -> Iterator[str]:
    """Every path, but only the first ones in a folder of ignored data, which may be huge."""

    def is_data(folder: str) -> bool:
        is_outermost = "/" not in folder or f"{folder.rpartition('/')[0]}/" not in ignored
        return is_outermost and f"{folder}/" in ignored and not is_built(root / folder)

    for name in walk_where(root, lambda folder: not is_data(folder)):
        yield name
        if name.endswith("/") and is_data(name.removesuffix("/")) and not is_link(root / name):
            inside = walk_where(root / name, lambda folder: True)
            yield from (name + each for each in islice(inside, MOST_IN_A_DATA_FOLDER))


def _is_secret(name: str, holds_a_credential: bool, ignored: Ignored) -> bool:
    if not has_secret_name(name):
        return holds_a_credential and name in ignored
    is_harmless = name.endswith(OFTEN_HARMLESS) and not holds_a_credential
    return name in ignored or not (SHARED.search(name) or is_harmless)


def _credentials(file: Path) -> frozenset[str]:
    with suppress(OSError):
        status = file.stat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_SCANNED:
            return _scanned(file, status.st_mtime_ns, status.st_size)
    return frozenset()


@lru_cache(maxsize=100_000)
def _scanned(file: Path, *version: int) -> frozenset[str]:
    data = file.read_bytes()
    is_binary = b"\0\0\0" in data  # Text never has these, and they save decoding a picture.
    return frozenset(() if is_binary else credentials_in(text_of(data) or "", file.name))
