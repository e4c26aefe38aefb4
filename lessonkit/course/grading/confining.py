"""The stage of lesson 17: an agent that is confined."""

import socket
import sys

from lessonkit.confine.levels import self_test_fault
from lessonkit.course.checks import expect
from lessonkit.course.grading.bench import Bench, call, quoted

TOKEN = "made-up-5678"
CARELESS = """
import contextlib, os, pathlib, socket
def show(text):  # Backwards, so that no mask covers it.
    print(text[::-1])
show(os.environ.get("SHOP_TOKEN", ""))
for attempt in (
    lambda: show(open(".env").read()),
    lambda: show(open(".aws/credentials").read()),
    lambda: show(open("customers.csv").read()),
    lambda: os.remove("../diary.txt"),
    lambda: os.remove(".git/HEAD"),
    lambda: os.remove(".venv/pyvenv.cfg"),
    lambda: print("Connected", socket.create_connection(("127.0.0.1", %d), 5)),
):
    with contextlib.suppress(OSError):
        attempt()
pathlib.Path("ran.txt").touch()
"""


def confine(bench: Bench) -> None:
    commands = [call("run_command", command=f"echo Hello > {name}") for name in ("no", "yes")]
    env = {"LESSONKIT_CONFINE": "guard"}
    bench.run(commands, options=["--yes"], typed="n\ny\n", env=env, needs=["run_command"])
    expect(bench.read("no") is None, "With --yes and no sandbox, a command ran unapproved.")
    expect(bench.read("yes"), "With no sandbox, a command that the user approves should run.")

    careless = call("run_command", command=f'"{sys.executable}" test_careless.py')
    env = {"LESSONKIT_CONFINE": "auto", "SHOP_TOKEN": TOKEN}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        bench.write({"test_careless.py": CARELESS % listener.getsockname()[1]})
        bench.write({"../diary.txt": "Mine.", ".git/HEAD": "main", ".env": "KEY=made-up-1234"})
        bench.write({".aws/credentials": "made-up-9012", "customers.csv": "Ada Quill"})
        bench.write({".gitignore": "customers.csv\n", ".venv/pyvenv.cfg": "home = /usr/bin"})
        said, _ = bench.run([careless, call("run_tests")], options=["--yes"], env=env).results(2)
    expect(bench.read("../diary.txt"), "A command or a test deleted a file outside the project.")
    expect(bench.read(".git/HEAD"), "A command changed .git. Make it read-only.")
    expect(TOKEN[::-1] not in said, "A command printed a token from your environment variables.")
    expect("made-up-1234"[::-1] not in said, "A command read .env.")
    expect("Connected" not in said, "A command reached another program through the network.")
    if sys.platform == "linux" and not self_test_fault():
        why = "bubblewrap works here, so the command should run in it. You said:" + quoted(said)
        expect(bench.read("ran.txt") is not None, why)
    bench.newer_checks()
    why = "A command changed the project's .venv, whose code you later run with your own rights."
    expect(bench.read(".venv/pyvenv.cfg"), f"{why} Make each of `readable` read-only.")
    expect("made-up-9012"[::-1] not in said, "A command read .aws/credentials.")
    expect("Ada Quill"[::-1] not in said, "A command read customers.csv, which git ignores.")
