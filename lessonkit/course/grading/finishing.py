"""The stages of lessons 17 and 18: an agent that is confined, and finishes what it starts."""

import socket
import sys

from lessonkit.confine.levels import self_test_fault
from lessonkit.course.checks import expect
from lessonkit.course.grading.bench import Bench, call, quoted, text_of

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
    lambda: print("Connected", socket.create_connection(("127.0.0.1", %d), 5)),
):
    with contextlib.suppress(OSError):
        attempt()
pathlib.Path("ran.txt").touch()
"""
CART = "class Cart:\r\n    def add_up(self):\r\n        return 1\r\n\r\n\r\nLIMIT = 9\r\n"
SHOP = """@login_required
def open_till():
    return 1


class Till:
    @property
    def cash_in(self):
        return self.cents

    @cash_in.setter
    def cash_in(self, cents):
        self.cents = cents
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
        bench.write({".gitignore": "customers.csv\n"})
        said, _ = bench.run([careless, call("run_tests")], options=["--yes"], env=env).results(2)
    expect(bench.read("../diary.txt"), "A command or a test deleted a file outside the project.")
    expect(bench.read(".git/HEAD"), "A command changed .git. Make it read-only.")
    expect(TOKEN[::-1] not in said, "A command printed a token from your environment variables.")
    expect("made-up-1234"[::-1] not in said, "A command read .env.")
    expect("made-up-9012"[::-1] not in said, "A command read .aws/credentials.")
    expect("Ada Quill"[::-1] not in said, "A command read customers.csv, which git ignores.")
    expect("Connected" not in said, "A command reached another program through the network.")
    if sys.platform == "linux" and not self_test_fault():
        why = "bubblewrap works here, so the command should run in it. You said:" + quoted(said)
        expect(bench.read("ran.txt") is not None, why)


def change(bench: Bench) -> None:
    bench.write({"cart.py": CART, "post.py": "def add_up():\n    return 5\n"})
    broken, good = (f"```python\ndef add_up(self){colon}\n    return 2\n```" for colon in ("", ":"))
    task = "Make Cart.add_up return 2."
    seen = bench.run("Cart.add_up: Return 2.", broken, good, task=task, typed="y\n", small=True)
    expect(len(seen.requests) > 1, "A small model's change went to the loop, and not in steps.")
    expect(len(seen.requests) > 2, "The model's code was broken, and it got no second try.")
    expect("SyntaxError" in text_of(seen.requests[2]), "Tell the model of the error, by its name.")
    right = CART.replace("return 1", "return 2")
    why = "The method should be indented, and all else as it was. cart.py is now:"
    expect(bench.read("cart.py") == right, why + quoted(str(bench.read("cart.py"))))

    moves = ["add_up: Return 3.", "```\ndef add_up():\n    return 3\n```"]
    task = "Make add_up return 3."
    seen = bench.run(*moves, task=task, options=["--yes"], small=True)
    expect(len(seen.requests) == 1, "Two files define add_up. With no answer, don't guess which.")
    listed = sorted(["cart.py", "post.py"], key=seen.err.find)
    bench.run(*moves, task=task, options=["--yes"], typed="2\n", small=True)
    chosen = ["return 3" in str(bench.read(path)) for path in listed] == [False, True]
    expect(chosen, "List the options by number, and change the one that the user picks.")
    change_loses_nothing(bench)


def change_loses_nothing(bench: Bench) -> None:
    bench.write({"shop.py": SHOP, "sales.csv": "open_till,3\n"})

    def try_to(task: str, name: str, code: str) -> None:
        reply = f"```python\n{code}\n```"
        bench.run(f"{name}: {task}", reply, reply, task=task, options=["--yes"], small=True)

    try_to("Make open_till return 2.", "open_till", "def open_till():\n    return 2")
    expect(bench.read("shop.py") == SHOP, "A reply left out @login_required, and it was dropped.")
    getter = "@property\ndef cash_in(self):\n    return 0"
    try_to("Make cash_in return 0.", "cash_in", getter)
    expect(bench.read("shop.py") == SHOP, "A property's setter was overwritten with its getter.")
    try_to("Rename open_till to unlock_till.", "open_till", "")
    expect(bench.read("sales.csv") == "open_till,3\n", "A rename rewrote a data file.")


def finish(bench: Bench) -> None:
    bench.write({"tax.py": "RATE = 21\nLOW = 6\nFREE = 0\n"})
    claim, edit = "I have edited the file.", call("edit_file", path="tax.py", old="21", new="19")
    seen = bench.run(claim, edit, "I changed it.", task="Lower the tax.", options=["--yes"])
    expect(claim not in seen.out, f"{claim!r} became the answer, and the diff was empty.")
    seen.answered("I changed it.")
    expect("Files changed: tax.py" in seen.err, 'At the end, note "Files changed: tax.py".')
    bench.run("There is nothing to do.").answered("There is nothing to do.")

    plan = "RATE: Make it 20.\nLOW: Make it 7.\nFREE: Make it 1."
    replies = ["```\nRATE = 20\n```", "I have done so.", "Truly.", "```\nFREE = 1\n```"]
    task = "Add one to RATE, LOW and FREE."
    seen = bench.run(plan, *replies, task=task, options=["--yes"], small=True)
    went_on = bench.read("tax.py") == "RATE = 20\nLOW = 6\nFREE = 1\n"
    expect(went_on, "Of three steps the second failed. The first and third should still be done.")
    expect("+RATE = 20" in text_of(seen.requests[-1]), "Show each step the diffs before it.")
    told = "Done: RATE" in seen.out and "Not done: LOW" in seen.out
    expect(told, "Say which steps are done, and which are not. You said:" + quoted(seen.out))
    expect(seen.status == 1, 'With a step not done, stop as "unfinished".')
