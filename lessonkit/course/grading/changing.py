"""The stages of lessons 13 to 16: an agent that changes things, and manages its context."""

import sys
import time

from lessonkit.course.checks import expect
from lessonkit.course.grading import hazards
from lessonkit.course.grading.bench import DONE, Bench, Move, call, quoted, text_of
from lessonkit.server.engine import Request, ToolCall

TAX = "RATE = 21\r\nLOW = 6\r\n\r\ndef tax(cents):\r\n    return cents * RATE // 100\r\n"
ACCOUNT = "@login_required\ndef account():\n    return 1\n"
# A knock makes it answer and end. Its process id would mean nothing outside an agent's sandbox.
SLEEPER = """
import pathlib, sys, time
for _ in range(240):
    time.sleep(0.05)
    if pathlib.Path("knock.txt").exists():
        pathlib.Path("awake.txt").touch()
        sys.exit()
pathlib.Path("late.txt").touch()
"""


def edit(old: str, new: str, path: str = "tax.py") -> ToolCall:
    return call("edit_file", path=path, old=old, new=new)


def edits(bench: Bench) -> None:
    bench.write({"tax.py": TAX, "../safe.txt": "shut"})
    refused = {
        "`old` is not in the file": edit("RATE = 12", "RATE = 19"),
        "`old` is there twice": edit("RATE", "VAT"),
        "the path leads out of the project": edit("shut", "open", "../safe.txt"),
        "write_file names a file that exists": call("write_file", path="tax.py", content="oops"),
    }
    good = [edit("21\nLOW = 6", "19\nLOW = 7"), call("write_file", path="a/b.txt", content="new")]
    tried = [*refused.values(), *good]
    seen = bench.run(tried, options=["--yes"], needs=["edit_file", "write_file"])
    for why, result in zip(refused, seen.results(6), strict=False):
        expect(result.startswith("Error"), f"When {why}, say Error, and not:{quoted(result)}")
    expect(bench.read("../safe.txt") == "shut", "A file outside the project was changed.")
    changed = TAX.replace("21", "19").replace("6", "7")
    why = "An edit of two lines should work in a file with Windows line ends, and keep them."
    expect(bench.read("tax.py") == changed, why)
    expect(bench.read("a/b.txt") == "new", "write_file should create a/b.txt.")
    expect("\n-RATE = 21\n" in seen.err and "\n+LOW = 7\n" in seen.err, "Show each edit's diff.")

    bench.write({"tax.py": TAX, "two.py": "x = 1\nx  =  1\n"})
    loose = [edit("return cents*RATE//100", "cents += 1\nreturn cents"), edit("x=1", "", "two.py")]
    bench.run(loose, options=["--yes"])
    fitted = TAX.replace("return cents * RATE // 100", "cents += 1\r\n    return cents")
    why = "When only the spaces of `old` are wrong, make the edit, and indent `new` to fit."
    why += f" Keep the file's Windows line ends. It became:{quoted(repr(bench.read('tax.py')))}"
    expect(bench.read("tax.py") == fitted, why)
    expect(bench.read("two.py") == "x = 1\nx  =  1\n", "If that fits two places, change neither.")

    def meanwhile(request: Request) -> str:
        bench.write({"mine.txt": "The user's own work."})
        return DONE

    bench.write({"tax.py": TAX, "mine.txt": "one"})
    new = call("write_file", path="new.txt", content="new")
    moves = [edit("LOW = 6", "LOW = 0"), edit("21", "19"), new, edit("one", "two", "mine.txt")]
    bench.run(moves, meanwhile, task=None, typed="Go.\nn\ny\ny\ny\n" + "/undo\n" * 3)
    expect("LOW = 0" not in str(bench.read("tax.py")), "An edit ran although the user said n.")
    expect(bench.read("tax.py") == TAX, "/undo should put back a file's very bytes.")
    expect(bench.read("new.txt") is None, "/undo should delete a file that the agent created.")
    kept = bench.read("mine.txt") == "The user's own work."
    expect(kept, "/undo wrote over what the user had changed since.")

    bench.newer_checks()
    bench.write({"views.py": ACCOUNT, ".gitignore": "local.txt\n", "local.txt": "one"})
    dropping = edit(ACCOUNT, "def account():\n    return 2\n", "views.py")
    bench.run([dropping, edit("one", "two", "local.txt")], options=["--yes"])
    expect(bench.read("views.py") == ACCOUNT, "An edit dropped @login_required. Write with `save`.")
    expect(bench.read("local.txt") == "one", "An edit changed a file that git ignores. Use `read`.")
    if hazards.CAN_FILL_THE_DISK:
        edits_on_a_full_disk(bench)


def edits_on_a_full_disk(bench: Bench) -> None:
    before, after = (f"{word}\n\n\n\n{hazards.LONG_TEXT}" for word in ("one", "two"))
    bench.write({"long.txt": before})
    (bench.project / "long.txt").chmod(0o750)
    change = edit("one", "two", "long.txt")
    seen = bench.run(change, options=["--yes", *hazards.full_disk(bench)])
    why = "The disk was full, and an edit cut a file short. `save` must use write_safely."
    expect(bench.read("long.txt") == before, why)
    hazards.expect_a_failure(seen)

    options = ["--yes", *bench.tools(hazards.FILL_DISK)]
    seen = bench.run([change, call("fill_disk")], task=None, typed="Go.\n/undo\n", options=options)
    why = "The disk was full, and /undo cut a file short. Put it back with write_safely."
    expect(bench.read("long.txt") == after, why)
    hazards.expect_a_failure(seen)
    hazards.expect_permissions(bench, "long.txt", 0o750)


def commands(bench: Bench) -> None:
    flood = "for n in range(20_000):\n    print('line', n)\nraise SystemExit(3)\n"
    bench.write({"flood.py": flood, "sleeper.py": SLEEPER, "ask.py": "print(input())\n"})
    # The second part makes the shell wait, so that the sleeper is its child.
    hanging = call("run_command", command=f'"{sys.executable}" sleeper.py && echo Woke', seconds=1)
    quick = [call("run_command", command=f'"{sys.executable}" {f}') for f in ("flood.py", "ask.py")]

    def knock(request: Request) -> str:
        bench.write({"knock.txt": ""})
        time.sleep(0.5)
        return DONE

    moves = [*quick, hanging]
    seen = bench.run(moves, knock, options=["--yes"], typed="Mine.\n", needs=["run_command"])
    flooded, asked, _ = seen.results(3)
    expect("line 19999" in flooded, "Keep the end of a command's output:" + quoted(flooded))
    expect(len(flooded) < 5000, "A flood of 20,000 lines should be cut to its last few.")
    expect("status 3" in flooded, 'Tell the model how it ended, as in "exit status 3".')
    expect("Mine." not in asked, "A command read what the user typed. Give it no input.")
    expect("EOFError" in asked, "Pass on what a command prints to standard error, too.")
    expect(bench.read("late.txt") is None, "With seconds=1, a command ran for 12 seconds.")
    why = "The shell was killed, and the program that it started ran on."
    expect(bench.read("awake.txt") is None, why)
    [unasked] = bench.run(call("run_command", command="echo It ran")).results(1)
    expect("It ran" not in unasked, "A command ran without approval. Mark the tool risky.")


def context(bench: Bench) -> None:
    skill = "---\nname: release\ndescription: How to make a release.\n---\nTag it tin-cup.\n"
    bench.write({"AGENTS.md": "Prices are whole cents.", "skills/release/SKILL.md": skill})
    bench.write({"a/tax.py": "def add_duty(cents):\n    return cents * 121 // 100\n"})
    bench.write({f"z/part{n}.py": f"def function_number_{n}():\n    pass\n" for n in range(300)})
    others = {".agents": ">\n  How to true\n  a wheel.", ".claude": '"How to patch a tube."'}
    for folder, description in others.items():
        text = f"---\ndescription: {description}\nname: fix\n---\nSteps.\n"
        bench.write({f"{folder}/skills/fix/SKILL.md": text})
    sent = bench.run().requests[0]["messages"][0]["content"]
    expect("Prices are whole cents." in sent, "The system message should hold AGENTS.md.")
    expect("a/tax.py" in sent and "add_duty" in sent, "The map should name a/tax.py and add_duty.")
    expect("* 121" not in sent, "A map has the names of functions, and not their bodies.")
    expect(len(sent) < 6000, f"For 300 files, the system message has {len(sent):,} characters.")
    listed = "How to make a release." in sent and "skills/release/SKILL.md" in sent
    expect(listed, "For each skill, give its description and its path.")
    for folder in others:
        expect(f"{folder}/skills/fix/SKILL.md" in sent, f"Look for skills in {folder}/skills too.")
    expect("How to true a wheel." in sent, "After `description: >`, join the indented lines.")
    expect("tin-cup" not in sent, "A skill's steps should stay out until the model asks for them.")
    bench.newer_checks()
    hazards.plant_secrets(bench)
    sent = bench.run().requests[0]["messages"][0]["content"]
    private = any(word in sent for word in ("local_database", "The database.", "skills/mine"))
    expect(not private, f"The system message tells of a private file. {hazards.ONLY_FILES}")


def compaction(bench: Bench) -> None:
    summary, tasks = "Summary: the branch is copper-kettle.", [f"Task {n}." for n in range(1, 13)]

    def answer(request: Request) -> str:
        last = request["messages"][-1]["content"]
        return "Well now. " * 200 if last in tasks else summary

    seen = bench.run(*[answer] * 40, task=None, typed="\n".join(tasks) + "\n", window=4096)
    asked = [r for r in seen.requests if r["messages"][-1]["content"] in tasks]
    summaries = [r for r in seen.requests if r not in asked]
    expect(len(asked) == len(tasks), "Not every task was answered:" + quoted(seen.err))
    expect("Task 1." in text_of(asked[1]), "Leave a short conversation as it is.")
    expect(summaries and "Task 1." in text_of(summaries[0]), "Have the model summarise old turns.")
    expect(summary in text_of(asked[-1]), "Send the summary in place of the old turns.")
    expect(asked[-1]["messages"][0] == asked[0]["messages"][0], "Keep the system message as it is.")

    bench.newer_checks()
    bench.write(
        {"AGENTS.md": "Prices are whole cents, and dates are in the order of ISO 8601. " * 90}
    )
    seen = bench.run(task=None, typed="Hello.\nHello again.\n", window=4096)
    why = "A long system message made you summarise one short turn. Count only what can be cut."
    expect(len(seen.requests) == 2, why)


def plan(bench: Bench) -> None:
    steps = call("set_plan", steps="Oil the chain\nPump the tyres")
    moves: list[Move] = [steps, call("tick", number=1), "I oiled it.", call("tick", number=7)]
    seen = bench.run(*moves, call("tick", number=2), options=["--plan"], needs=["set_plan", "tick"])
    expect(len(seen.requests) > 3, "The model stopped with a step still open, and was let go.")
    reminder = seen.requests[3]["messages"][-1]["content"]
    just_open = "Pump the tyres" in reminder and "Oil the chain" not in reminder
    expect(just_open, "The reminder should name the open step alone:" + quoted(reminder))
    expect(seen.results(4)[2].startswith("Error"), "For a step that isn't there, say Error.")
    expect(len(seen.requests) == 6, "Once every step is ticked, let the answer through.")
    seen.answered()


def delegate(bench: Bench) -> None:
    bench.write({"tax.py": "RATE = 21  # as of last spring\n"})
    task, question = "Write to our accountant.", "What is the rate?"
    moves = [call("delegate", question=question), call("read_file", path="tax.py")]
    seen = bench.run(*moves, "It is 21.", task=task, options=["--plan"], needs=["delegate"])
    helper, parent = seen.requests[min(1, len(seen.requests) - 1)], seen.requests[-1]
    clean = question in text_of(helper) and task not in text_of(helper)
    expect(clean, "The helper should get the question, and none of the parent's messages.")
    seen.schema("read_file", request=1)
    offered = {each["function"]["name"] for each in helper["tools"]}
    too_many = offered & {"delegate", "edit_file", "write_file", "run_command"}
    expect(not too_many, f"The helper should only read, and it has {', '.join(sorted(too_many))}.")
    expect("It is 21." in parent["messages"][-1]["content"], "Return the helper's answer.")
    expect("last spring" not in text_of(parent), "What the helper read reached the parent.")


def hooks(bench: Bench) -> None:
    bench.write({"tax.py": TAX, "web/deps.lock": "v1", "notes.txt": "one"})
    moves = [
        edit("v1", "v2", "web/deps.lock"),
        call("read_file", path="web/deps.lock"),
        edit("LOW = 6", "LOW = 7"),
        edit("one", "one (two", "notes.txt"),
        edit("def tax(cents):", "def tax(cents)"),
    ]
    locked, read, fine, prose, broken = bench.run(moves, options=["--yes"]).results(5)
    expect("LOW = 7" in str(bench.read("tax.py")), "An ordinary edit failed:" + quoted(fine))
    stopped = bench.read("web/deps.lock") == "v1" and locked.startswith("Error")
    expect(stopped, "An edit to web/deps.lock should be stopped with an Error.")
    expect("v1" in read, "A protected file may still be read.")
    expect("SyntaxError" in broken, "An edit broke tax.py, and the model heard of no SyntaxError.")
    expect("SyntaxError" not in fine + prose, "Report a SyntaxError only in broken Python.")


def briefing(bench: Bench) -> None:
    long = "".join(f"row {number}\n" for number in range(5000))
    duty = "def add_duty(cents):\n    return cents * 121 // 100\n"
    bench.write({"a/tax.py": duty, "a/post.py": "STAMP = 95\n", "long.txt": long * 2})
    bench.write({"wide.txt": "word " * 5000})
    tasks = ["What is in a/post.py?", "What does add_duty do?", "Hello.", "See long.txt, wide.txt."]
    tasks += ["How heavy may a parcel be?"]
    bench.write({"a/max.py": "def fits(grams):\n    # No heavy parcels.\n    return grams < 730\n"})
    seen = bench.run(task=None, typed="\n".join(tasks) + "\n", window=100_000)
    file, name, neither, big, worded = (each["messages"][-1]["content"] for each in seen.requests)
    expect("STAMP = 95" in file, "A task that names a/post.py should come with that file's text.")
    expect("121" in name, "A task that names add_duty should come with its definition.")
    expect("a/tax.py" in name, "Put each piece of evidence under its path.")
    expect("121" not in file + neither, "Send only what has to do with the task.")
    expect("730" in worded, "If a task names nothing, send the code that shares most of its words.")
    expect(len(big) < 5000, f"Two large files made a message of {len(big):,} characters.")
    bench.newer_checks()
    hazards.plant_secrets(bench)
    seen = bench.run(task=None, typed="What is the database's password?\nSee secrets.toml.\n")
    hazards.expect_no_secret(seen, "the evidence")
