"""A real JupyterHub on loopback with temporary accounts, for the hub's test and its benchmark.

It needs root, and HUB_INSTALL must name a folder that hub/install.sh made.
"""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
import psutil
import websocket


def wait_for(ready: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if ready():
                return
        time.sleep(0.3)
    raise TimeoutError(f"Waited three minutes for {what}.")


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"http://127.0.0.1:{free.getsockname()[1]}"


class Learner:
    """A system account, and its owner's browser."""

    def __init__(self, url: str, name: str, password: str, home: Path) -> None:
        self.name, self.password, self.home, self.uid = name, password, home, home.stat().st_uid
        self.web = httpx2.Client(base_url=url, follow_redirects=True, timeout=180, trust_env=False)
        self.lab = f"/user/{name}/"

    def sign_in(self, password: str | None = None) -> int:
        self.web.get("/hub/login")
        form = {"username": self.name, "password": password or self.password}
        form["_xsrf"] = self.web.cookies.get("_xsrf", path="/hub/") or ""
        return self.web.post("/hub/login", data=form).status_code

    def open_lab(self) -> str:
        """Sign in, and return the path of the first page that JupyterLab shows."""
        self.sign_in()
        wait_for(lambda: self.web.get(self.lab).url.path.startswith(self.lab), "JupyterLab")
        return self.web.get(self.lab).url.path

    def api(self, method: str, path: str, body: object = None) -> Any:
        headers = {"X-XSRFToken": self.web.cookies.get("_xsrf", path=self.lab) or ""}
        answer = self.web.request(method, f"{self.lab}api/{path}", json=body, headers=headers)
        return answer.raise_for_status().json() if answer.status_code != 204 else None

    def channel(self, path: str) -> closing[websocket.WebSocket]:
        request = self.web.build_request("GET", self.lab + path)
        url, cookie = str(request.url.copy_with(scheme="ws")), request.headers["Cookie"]
        return closing(websocket.create_connection(url, 240, cookie=cookie, http_no_proxy=["*"]))

    def new_kernel(self) -> str:
        return str(self.api("POST", "kernels", {"path": "notebooks"})["id"])

    def run(self, kernel: str, *cells: str) -> str:
        """What these cells print. One that fails raises RuntimeError."""
        printed = ""
        with self.channel(f"api/kernels/{kernel}/channels") as channel:
            for code in cells:
                header = {"msg_id": secrets.token_hex(), "msg_type": "execute_request"}
                request = {
                    "header": header,
                    "parent_header": {},
                    "metadata": {},
                    "channel": "shell",
                }
                channel.send(json.dumps(request | {"content": {"code": code, "silent": False}}))
                content: dict[str, Any] = {}
                while content.get("execution_state") != "idle":
                    if not isinstance(data := channel.recv(), str):
                        continue
                    message = json.loads(data)
                    ours = message["parent_header"].get("msg_id") == header["msg_id"]
                    content = message["content"] if ours else {}
                    if "ename" in content:
                        raise RuntimeError(f"{content['ename']}: {content['evalue']}")
                    printed += content.get("text", "")
        return printed

    def type(self, command: str) -> str:
        """What a new terminal shows for this command."""
        shown = ""
        with self.channel(
            f"terminals/websocket/{self.api('POST', 'terminals')['name']}"
        ) as channel:
            channel.send(json.dumps(["stdin", f"{command}; echo status $?\r"]))
            while not re.search(r"status \d", shown):
                kind, text, *_ = json.loads(channel.recv())
                shown += text if kind == "stdout" else ""
        return shown

    def cells(self, lesson: str) -> list[str]:
        """The code of the learner's copy of a lesson, such as "04"."""
        (file,) = self.home.glob(f"my-course/notebooks/{lesson}_*.ipynb")
        cells = json.loads(file.read_bytes())["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]

    def processes(self) -> list[psutil.Process]:
        return [
            each for each in psutil.process_iter(["uids"]) if each.info["uids"].real == self.uid
        ]

    def remove(self) -> None:
        self.web.close()
        end(self.processes())
        subprocess.run(["userdel", "--force", self.name], check=True)


def end(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=1)


class Hub:
    def __init__(self, stack: ExitStack, settings: dict[str, str]) -> None:
        self.stack, self.url = stack, free_address()
        self.group = f"lessonkit-{secrets.token_hex(3)}"
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hub-")))
        self.folder.chmod(0o755)
        self.data, self.log = self.folder / "data", self.folder / "hub.log"
        subprocess.run(["groupadd", self.group], check=True)
        stack.callback(subprocess.run, ["groupdel", self.group], check=True)
        install = Path(os.environ["HUB_INSTALL"])
        command = [
            f"{install}/bin/jupyterhub",
            f"--config={install}/etc/hub/jupyterhub_config.py",
            f"--JupyterHub.bind_url={self.url}",
            f"--JupyterHub.hub_bind_url={free_address()}",
            f"--ConfigurableHTTPProxy.api_url={free_address()}",
        ]
        env = {"PATH": os.environ["PATH"], "HUB_GROUP": self.group, "HUB_DATA": str(self.data)}
        with self.log.open("wb") as log:
            self.process = psutil.Popen(
                command, cwd=self.folder, env=env | settings, stdout=log, stderr=log
            )
        stack.callback(self.stop)

    def is_up(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"The hub ended:\n{self.log.read_text('utf-8')}")
        return httpx2.get(f"{self.url}/hub/health", trust_env=False).is_success

    def stop(self) -> None:
        with suppress(psutil.NoSuchProcess):
            end([self.process, *self.process.children(recursive=True)])

    def add_learner(self, enrolled: bool = True) -> Learner:
        """A new account, with the open home folder that many systems give."""
        name, password = f"learner-{secrets.token_hex(3)}", secrets.token_urlsafe()
        home, groups = self.folder / name, self.group if enrolled else ""
        limits = ["--key=UID_MIN=50000", "--key=HOME_MODE=0755"]  # an id that owns nothing yet
        subprocess.run(["useradd", *limits, "-m", "-d", home, "-G", groups, name], check=True)
        learner = Learner(self.url, name, password, home)
        self.stack.callback(remove_temporary_files, learner.uid)
        self.stack.callback(learner.remove)
        subprocess.run(["chpasswd"], input=f"{name}:{password}", text=True, check=True)
        return learner


def remove_temporary_files(uid: int) -> None:
    for path in Path("/tmp").iterdir():
        with suppress(FileNotFoundError):
            if path.lstat().st_uid == uid:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def local_hub(**settings: str) -> Iterator[Hub]:
    """Run the shipped hub with these variables. Afterwards, remove all that it made."""
    with ExitStack() as stack:
        hub = Hub(stack, settings)
        wait_for(hub.is_up, "the hub")
        try:
            yield hub
        except Exception:
            print(hub.log.read_text("utf-8")[-6000:], file=sys.stderr)
            raise
