"""The stages of lessons 19 and 20: an agent that is fit for every day."""

import sys
from itertools import pairwise

from lessonkit.confine.levels import self_test_fault
from lessonkit.course.checks import expect
from lessonkit.course.grading import hazards
from lessonkit.course.grading.bench import NOTES, Bench, Seen, call, quoted, text_of
from lessonkit.server.engine import Finish, Refusal, Request

TOOLS = '''
def look_up(part):
    """Say where a part is."""
    return f"The {part} is on the shelf."

def wait():
    """Take so long that the user presses Ctrl-C."""
    raise KeyboardInterrupt

def power_cut():
    """End the program at once."""
    import os
    os._exit(9)

def log(day):
    """Read one day's log."""
    return f"Day {day} begins. " + "All is well. " * 90
'''
BELL, CHAIN = (call("look_up", part=part) for part in ("bell", "chain"))
LOGS = [call("log", day=day) for day in range(1, 10)]


def with_tools(bench: Bench) -> list[str]:
    return [*bench.tools(TOOLS), "--yes"]


def expect_turns(request: Request) -> None:
    roles = [message["role"] for message in request["messages"]]
    in_turns = all(
        before in ("system", "assistant") for before, role in pairwise(roles) if role == "user"
    )
    expect(in_turns, "Some servers take a user's message only after a reply. Put one before it.")


def streaming(bench: Bench) -> None:
    seen = bench.run(["Let me ", "look.", BELL, CHAIN], options=with_tools(bench))
    expect(seen.requests[0].get("stream"), "The reply came all at once. Ask for a stream.")
    expect("Let me look." in seen.err, "Show each piece of the text, with terminal.live.")
    both = "bell is on" in text_of(seen.requests[-1]) and "chain is on" in text_of(
        seen.requests[-1]
    )
    expect(both, "Two calls came in the stream, and they did not both run:" + quoted(seen.err))
    expect("Let me look." in text_of(seen.requests[-1]), "Join all the pieces of the text.")
    seen.answered()
    usage = seen.requests[0].get("stream_options", {}).get("include_usage")
    expect(usage, "Many servers count a stream's tokens only if you ask, with include_usage.")
    seen = bench.run(["So far, so good", Refusal("The server broke down.", 500)])
    expect("So far, so good" in seen.err, "Show each piece when it comes, and not at the end.")
    seen = bench.run(["It was a dark and", Finish("length")])
    expect("[cut off]" in seen.out, "A reply hit its limit, and nobody was told. Keep the reason.")


def steering(bench: Bench) -> None:
    bench.write({"tax.py": "RATE = 21\n"})
    edit, wait = call("edit_file", path="tax.py", old="21", new="19"), call("wait")
    typed = "Leave the bell.\nLeave the chain too.\n"
    seen = bench.run(
        [edit, wait], wait, options=with_tools(bench), typed=typed, needs=["edit_file"]
    )
    expect(len(seen.requests) > 1, "Ctrl-C ended the work. Ask what to do instead, and go on.")
    expect("Leave the bell." in text_of(seen.requests[1]), "Send the user's words to the model.")
    expect_turns(seen.requests[1])
    expect("chain too" in text_of(seen.requests[-1]), "A second Ctrl-C should work as the first.")
    told = len(seen.requests[1]["messages"]) > 4
    expect(told, "The model has lost its calls, and one of them edited a file. Keep them.")
    expect(bench.read("tax.py") == "RATE = 19\n", "An edit from before Ctrl-C was lost.")
    seen.answered()

    seen = bench.run(BELL, wait, task=None, options=with_tools(bench), typed="Go.\n\nAnd now?\n")
    expect("Stopped: interrupted" in seen.err, 'After a blank line, stop as "interrupted".')
    expect("bell is on" in text_of(seen.requests[-1]), "The next task should see the earlier work.")
    expect_turns(seen.requests[-1])


def sessions(bench: Bench) -> None:
    file = bench.folder / "monday.json"
    options = [*with_tools(bench), "--session", str(file)]
    bench.run(BELL, call("power_cut"), task="Find the bell.", options=options)
    seen = bench.run("I have found it.", task="Go on.", options=options)
    sent = text_of(seen.requests[0])
    why = "The power failed in the middle of a task. The next run wasn't sent its steps."
    expect("Find the bell." in sent and "bell is on" in sent, why)
    expect_turns(seen.requests[0])
    for damaged in (file.read_bytes()[:30], b'{"name": "another program"}', b"[1, 2]"):
        file.write_bytes(damaged)
        seen = bench.run(options=options, asks=False)
        expect(file.read_bytes() == damaged, "A file that holds no session was written over.")
        expect(seen.status and file.name in seen.err, "Stop at a damaged session, and name it.")
    if hazards.CAN_FILL_THE_DISK:
        file.write_bytes(before := b'[{"role": "user", "content": "Hello."}]')
        options = [*hazards.full_disk(bench), "--session", str(file)]
        bench.run(task=hazards.LONG_TEXT, options=options, window=100_000, asks=False)
        expect(file.read_bytes() == before, "A full disk cut the session off. Use write_safely.")


def rules(bench: Bench) -> None:
    def run(*lines: str, confine: str = "off") -> Seen:
        commands = [call("run_command", command=line) for line in lines]
        options = [f"--rule={rule}" for rule in ("echo *", "mkdir one", "touch *")]
        env = {"LESSONKIT_CONFINE": confine}
        return bench.run(commands, options=options, env=env, needs=["run_command"])

    allowed = ["echo ready", "echo", "echo again && mkdir one"]
    others = [f"echo a{joint} mkdir two" for joint in (";", " &&", " ||", " |", " &", "\n")]
    others += ["echo $(mkdir two)", "echo `mkdir two`", "echo a > two", "echoes", "mkdir one two"]
    results = run(*allowed, *others).results(len(allowed + others))
    for line, result in zip(allowed + others, results, strict=True):
        rules = "With the rules `echo *` and `mkdir one`,"
        if line in allowed:
            expect("exit status 0" in result, f"{rules} {line!r} should run with no approval.")
        else:
            expect("did not approve" in result, f"{rules} {line!r} ran, and nobody was asked.")

    run("echo again && touch three", confine="guard")
    expect(bench.read("three") is None, "With no sandbox, a rule's command must be approved.")
    if sys.platform == "linux" and not self_test_fault():
        run("touch ../four five", confine="auto")
        is_confined = bench.read("../four") is None and bench.read("five") is not None
        expect(is_confined, "A command that a rule allows should run in the sandbox.")


def shrinking(bench: Bench) -> None:
    task = "Read the logs, and change nothing."
    seen = bench.run(*LOGS, task=task, options=with_tools(bench), window=4096)
    expect(seen.asides, "The window filled in mid-task, and the model wasn't asked for notes.")
    seen.answered()
    expect("Day 1 begins" in text_of(seen.asides[0]), "Show the model the steps that will go.")
    for day, request in enumerate(seen.requests[1:], 1):
        expect(text_of(request).count(task) == 1, "Keep the task, word for word, and only once.")
        expect(f"Day {day} begins" in text_of(request), "Keep the newest step as it is.")
        same = request["messages"][0] == seen.requests[0]["messages"][0]
        expect(same, "Keep the system message as it is.")
    last = text_of(seen.requests[-1])
    expect(NOTES in last and "Day 1 begins" not in last, "Send the notes in place of old steps.")
    seen = bench.run(*LOGS, task=task, options=with_tools(bench))
    expect(not seen.asides, "Everything fitted in the window, so no notes were needed.")


def cache(bench: Bench) -> None:
    seen = bench.run(*LOGS, options=with_tools(bench), window=4096)
    why = "Old results were taken out to save room, and no warning had the word `cache`."
    expect("cache" in seen.err.lower(), why)
    seen.answered()
    seen = bench.run(BELL, CHAIN, task=None, options=with_tools(bench), typed="Go.\nAgain.\n")
    why = "Messages were only added, and yet there was a warning:"
    expect("cache" not in seen.err.lower(), why + quoted(seen.err))
