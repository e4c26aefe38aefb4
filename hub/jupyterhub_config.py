"""JupyterHub for a class: a system account for each learner, and one model server for all.

Settings come from the environment, and docs/class.md lists them.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from lessonkit.course.lab import JUPYTER_CONFIG

c = get_config()  # noqa: F821
os.umask(0o077)  # For the hub's files, and for the learners' too: their servers inherit it.

# Who may sign in: members of one system group, with their own passwords. Nobody is an admin.
c.JupyterHub.authenticator_class = "pam"
c.PAMAuthenticator.allowed_groups = {os.environ.get("HUB_GROUP", "lessonkit")}

# Passwords never cross a network in plain text: with no certificate, only this machine connects.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"
if certificate := os.environ.get("HUB_CERT"):
    c.JupyterHub.bind_url = "https://:443"
    c.JupyterHub.ssl_cert = certificate
    c.JupyterHub.ssl_key = os.environ.get("HUB_KEY", certificate)

private = Path(os.environ.get("HUB_DATA", "/var/lib/lessonkit-hub")).absolute()
private.mkdir(parents=True, exist_ok=True)
c.JupyterHub.cookie_secret_file = str(private / "cookie_secret")
c.JupyterHub.db_url = f"sqlite:///{private / 'hub.sqlite'}"
proxy, pid_file = f"{sys.prefix}/bin/configurable-http-proxy", private / "proxy.pid"
c.ConfigurableHTTPProxy.pid_file = str(pid_file)
c.ConfigurableHTTPProxy.command = [proxy]
# The hub kills the process that this file names. After a power cut, that may be any program.
with suppress(OSError, ValueError, psutil.Error):
    if proxy not in psutil.Process(int(pid_file.read_text())).cmdline():
        pid_file.unlink()

# Each learner's JupyterLab runs under their own account. Of the hub's variables it gets only these.
MODEL = ("BASE_URL", "MODEL", "API_KEY", "CONTEXT", "THINKING", "EMBEDDINGS")
c.JupyterHub.spawner_class = "localprocess"
c.Spawner.env_keep = ["LANG", "LC_ALL", *(f"LESSONKIT_{name}" for name in MODEL)]
c.Spawner.environment = {
    "PATH": f"{sys.prefix}/bin:/usr/local/bin:/usr/bin:/bin",
    # Each of these folders has a jupyter_server_config.py.
    "JUPYTER_CONFIG_PATH": f"{Path(__file__).resolve().parent}:{JUPYTER_CONFIG}",
    # The kernels' sockets go here. The usual folder's path is too long for a socket.
    "JUPYTER_RUNTIME_DIR": lambda spawner: str(Path(f"~{spawner.user.name}/.run").expanduser()),
}
c.Spawner.cmd = [f"{sys.prefix}/bin/jupyterhub-singleuser"]
c.Spawner.disable_user_config = True
c.Spawner.http_timeout = 180  # A whole class signs in at once.

if not (os.environ.get("LESSONKIT_BASE_URL") or os.environ.get("LESSONKIT_MODEL")):
    sys.exit(
        "Name the class's model server in LESSONKIT_BASE_URL, as in localhost:11434.\n"
        "For scripted replies and no model, set LESSONKIT_MODEL=practice."
    )
