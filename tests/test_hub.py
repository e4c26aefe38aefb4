"""The shipped JupyterHub configuration, on a real hub on loopback with real system accounts."""

import json
import os
import subprocess
from pathlib import Path

import psutil
import pytest
from local_hub import local_hub
from scripted import Endpoint, say

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

READ = """
def read(path):
    try:
        return "read" if open(path, "rb").read() else "empty"
    except OSError as error:
        return type(error).__name__
"""


@pytest.fixture(scope="module")
def install(needs):
    if not psutil.LINUX or os.geteuid() != 0:
        pytest.skip("The hub's test makes system accounts, so it needs root on Linux.")
    return Path(
        needs(os.environ.get("HUB_INSTALL"), "Run hub/install.sh DIR. Set HUB_INSTALL=DIR.")
    )


@pytest.fixture(scope="module")
def server():
    with Endpoint() as endpoint:
        yield endpoint
        endpoint.shutdown()


@pytest.fixture(scope="module")
def hub(install, server):
    settings = {"LESSONKIT_BASE_URL": server.url, "LESSONKIT_API_KEY": "the-class-key"}
    with local_hub(**settings, CONFIGPROXY_AUTH_TOKEN="hub-secret", MY_TOKEN="hub-secret") as hub:
        yield hub
        started = hub.process.children(recursive=True)
        homes = [path.name for path in hub.folder.glob("learner-*")]
    assert not [each for each in started if each.is_running() and each.status() != "zombie"]
    accounts = Path("/etc/passwd").read_text() + Path("/etc/group").read_text()
    assert not [name for name in [hub.group, *homes] if name in accounts]
    assert not hub.folder.exists()


def at_work(hub):
    learner = hub.add_learner()
    learner.first_page = learner.open_lab()
    learner.kernel = learner.new_kernel()
    return learner


@pytest.fixture(scope="module")
def ada(hub):
    return at_work(hub)


@pytest.fixture(scope="module")
def ben(hub):
    return at_work(hub)


def test_only_a_member_of_the_class_with_their_password_signs_in(hub):
    assert hub.add_learner(enrolled=False).sign_in() == 403
    assert hub.add_learner().sign_in("not their password") == 403


def test_each_learner_has_a_copy_of_the_course_and_asks_the_one_server(ada, ben, server):
    for learner in (ada, ben):
        assert learner.first_page.startswith(f"{learner.lab}lab/tree/notebooks/00_")
        server.play(say(f"Hello, {learner.name}."))
        reply = "lessonkit.Model().chat([{'role': 'user', 'content': 'Hi'}])"
        printed = learner.run(learner.kernel, "import lessonkit", f"print({reply}.text)")
        assert printed == f"Hello, {learner.name}.\n"
    assert set(server.keys) == {"Bearer the-class-key"}


def test_a_lesson_runs_and_its_commands_work_in_a_terminal(ada):
    practice = "import os; os.environ['LESSONKIT_MODEL'] = 'practice'"
    assert "✗ 04.1 not yet" in ada.run(ada.new_kernel(), practice, *ada.cells("04"))
    shown = ada.type("ls -d my_agent && python -m my_agent --help && lessonkit grade --take files")
    assert "1 of 1 stages passed" in shown and "status 0" in shown


def test_a_learner_cannot_read_the_work_or_keys_of_another(ada, ben):
    made = ada.run(
        ada.kernel,
        "import os, pathlib, ipykernel, lessonkit.course, lessonkit.paths",
        "pathlib.Path('../.env').write_text('MY_KEY=only-adas')",
        "loose = pathlib.Path(f'/tmp/notes-{os.getpid()}'); loose.write_text('mine')",
        "lessonkit.Model('practice').label",
        "print(*lessonkit.paths.home().rglob('address.json'))",  # the key of her practice server
        "print(lessonkit.course.scratch_project() / 'README.md')",
        "print(os.path.abspath('../.env'), loose)",
        "print(ipykernel.get_connection_file(), f'/proc/{os.getpid()}/environ')",
    ).split()
    assert len(made) == 6
    attempt = f"print(*map(read, {made}))"
    assert ada.run(ada.kernel, READ, attempt).split() == ["read"] * 6
    assert ben.run(ben.kernel, READ, attempt).split() == ["PermissionError"] * 6
    assert ada.home.stat().st_mode & 0o077 == 0
    connection = json.loads(Path(made[4]).read_bytes())
    assert connection["transport"] == "ipc" and Path(connection["ip"]).is_relative_to(ada.home)


def test_a_learner_cannot_open_the_lab_of_another(ada, ben):
    assert ada.web.get(f"{ada.lab}lab").status_code == 200
    for page in ("lab", "api/contents", "files/my_agent/loop.py"):
        assert ben.web.get(ada.lab + page).status_code == 403
    assert ben.web.get("/hub/admin").status_code == 403


def test_a_learner_cannot_read_the_secrets_of_the_hub_or_change_it(hub, install, ben):
    files = [hub.data / "cookie_secret", hub.data / "hub.sqlite"]
    files.append(Path(f"/proc/{hub.process.pid}/environ"))
    assert all(file.read_bytes() for file in files)
    attempt = f"print(*map(read, {list(map(str, files))}))"
    assert ben.run(ben.kernel, READ, attempt).split() == ["PermissionError"] * 3
    variables = ben.run(ben.kernel, "import os; print(os.environ)")
    assert "LESSONKIT_BASE_URL" in variables and "hub-secret" not in variables
    assert ben.type(f"find {install} -writable | wc -l | sed s/^/writable=/").count("writable=0")


def test_the_hub_does_not_start_with_no_model_named(install, tmp_path):
    command = [install / "bin/jupyterhub", "-f", install / "etc/hub/jupyterhub_config.py"]
    env = {"HUB_DATA": str(tmp_path)}
    ended = subprocess.run([*command, "--show-config"], env=env, capture_output=True, text=True)
    assert ended.returncode == 1 and "LESSONKIT_BASE_URL" in ended.stderr


@pytest.mark.parametrize(
    ("settings", "url"), [({}, "http://127.0.0.1:8000"), ({"HUB_CERT": "a.pem"}, "https://:443")]
)
def test_the_hub_faces_a_network_only_with_a_certificate(install, tmp_path, settings, url):
    command = [install / "bin/jupyterhub", "-f", install / "etc/hub/jupyterhub_config.py"]
    env = {"HUB_DATA": str(tmp_path), "LESSONKIT_MODEL": "practice", **settings}
    shown = subprocess.check_output([*command, "--show-config-json"], env=env)
    assert json.loads(shown)["JupyterHub"]["bind_url"] == url
