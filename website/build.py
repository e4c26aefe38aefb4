"""Build the website into website/site. A broken link fails it. Needs Python, git and npm."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
from pathlib import Path

from getting import DOWNLOAD, pack, repository
from pages import add, gather

HERE = Path(__file__).resolve().parent
TOOLS = HERE / ".venv"
PYTHON = TOOLS / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
MERMAID = "11.16.1"  # The version that JupyterLab draws the same diagrams with.
MERMAID_ARCHIVE = TOOLS / f"mermaid-{MERMAID}.tgz"


def install() -> None:
    if not (npm := shutil.which("npm")):
        sys.exit("The diagrams need Mermaid, which comes from npm. Install Node.js, and try again.")
    if not shutil.which("git"):
        sys.exit("The download needs git to list its files. Install git, and try again.")
    if not PYTHON.exists():
        venv.create(TOOLS, with_pip=True)
    requirements = HERE / "requirements.txt"
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)
    if not MERMAID_ARCHIVE.exists():
        subprocess.run([npm, "pack", "--silent", f"mermaid@{MERMAID}"], cwd=TOOLS, check=True)


def add_mermaid(folder: Path) -> None:
    with tarfile.open(MERMAID_ARCHIVE) as archive:
        for member in archive:
            name = member.name.removeprefix("package/").removeprefix("dist/")
            wanted = name == "LICENSE" or "mermaid.esm.min" in name and name.endswith(".mjs")
            if wanted and ".." not in name and (file := archive.extractfile(member)):
                add(folder, Path(name), file.read())


def build(course: Path, site: Path) -> None:
    install()
    with tempfile.TemporaryDirectory() as folder:
        source, html = Path(folder, "source"), Path(folder, "html")
        gather(course, source, repository(course))
        shutil.copy(HERE / "conf.py", source)
        shutil.copytree(HERE / "static", source / "_static")
        add_mermaid(source / "_static" / "mermaid")
        options = ["--quiet", "--fail-on-warning", "--doctree-dir", f"{folder}/doctrees"]
        subprocess.run([PYTHON, "-m", "sphinx", *options, source, html], check=True)
        shutil.copy(html / "README.html", html / "index.html")
        pack(course, html / DOWNLOAD)
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(html, site)


if __name__ == "__main__":
    try:
        build(HERE.parent, HERE / "site")
    except subprocess.CalledProcessError:
        sys.exit("The site was not built. The lines above say why.")
    if not repository(HERE.parent):
        print("The repository has no public address, so the site offers only the download.")
    print(f"Built. To read it: python -m http.server --bind 127.0.0.1 -d {HERE / 'site'}")
