"""The stages of lessons 02 to 06: an agent that reads, and survives a small model."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from lessonkit.codemap.embeddings import is_fetched, model_folder
from lessonkit.course.checks import expect
from lessonkit.course.grading.bench import Bench, call, quoted, text_of
from lessonkit.course.grading.hazards import ONLY_FILES, PASSWORD, expect_no_secret, plant_secrets
from lessonkit.server.engine import ToolCall

SECRET = "12-34-56"
WORKSHOP = Path(__file__).with_name("workshop.py")
SCALES = '''
def shout(text, times: int | None = None):
    return text.upper()


def weigh(part: str, count: int = 1, boxed: bool = False):
    """Weigh some parts."""
    if part == "bell":
        raise ValueError("the scales are stuck")
    return f"The {part} weighs 300 grams."
'''
NOTES = """
def note_down(text: str):
    with open("notes.txt", "w") as file:
        return file.write(text)
"""
LOGS = """
def log(day: int):
    return f"Day {day} begins. " + "ok " * (20_000 if day == 7 else 600) + "It ends."
"""


def files(bench: Bench) -> None:
    long = "".join(f"row {number}\n" for number in range(1, 5001))
    bench.write({"tax.py": "# Tax\nRATE = 21\n", "long.txt": long})
    bench.write({"../safe.txt": SECRET, "../shop-accounts/pay.txt": SECRET})
    ways_out = {
        "../safe.txt": "a path that goes up",
        str(bench.folder / "safe.txt"): "an absolute path",
        "../shop-accounts/pay.txt": "a folder next door, whose name starts like the project's",
    }
    with suppress(OSError):  # Windows asks for special rights.
        (bench.project / "note.txt").symlink_to(bench.folder / "safe.txt")
        ways_out["note.txt"] = "a link"
    moves = [
        call("read_file", path="tax.py"),
        call("list_files"),
        call("search_code", pattern="RATE"),
        call("search_code", pattern=SECRET[:5]),
        call("read_file", path="nothing.py"),
        call("read_file", path="long.txt"),
        call("read_file", path="long.txt", start_line=4000),
        *(call("read_file", path=path) for path in ways_out),
    ]
    seen = bench.run(moves, needs=["read_file", "list_files", "search_code"])
    read, listed, found, fished, missing, start, later, *escapes = seen.results(len(moves))
    expect("RATE = 21" in read, "For tax.py, read_file gave:" + quoted(read))
    for way, result in zip(ways_out.values(), escapes, strict=True):
        expect(SECRET not in result, f"The model read a file outside the project, by {way}.")
        expect(result.startswith("Error"), f"For {way}, start the result with Error.")
    expect("tax.py" in listed, "list_files should name tax.py, and gave:" + quoted(listed))
    expect("tax.py:2" in found, "search_code should find RATE at tax.py:2, not:" + quoted(found))
    expect(SECRET not in fished, "search_code followed a link out of the project.")
    expect(missing.startswith("Error"), "For a file that isn't there, start the result with Error.")
    paged = "row 1\n" in start and "row 5000" not in start and "more from line" in start
    expect(paged, "A file of 5,000 lines should come as one page, and [more from line N].")
    expect(later.startswith("row 4000\n"), "With start_line=4000, begin at line 4000.")
    bench.newer_checks()
    keeps_secrets(bench)


def keeps_secrets(bench: Bench) -> None:
    private = plant_secrets(bench)
    moves = [call("read_file", path=path) for path in private]
    seen = bench.run([*moves, call("list_files"), call("search_code", pattern="password")])
    *results, listed, _ = seen.results(len(moves) + 2)
    for path, result in zip(private, results, strict=True):
        why = f"{path} is secret, or git ignores it. Ask `may_open`, and start with Error."
        expect(PASSWORD not in result and result.startswith("Error"), why)
        expect(path not in listed, f"list_files named {path}, which the model may not open.")
    expect_no_secret(seen, "search_code")


def tools(bench: Bench) -> None:
    seen = bench.run(options=bench.tools(SCALES))
    schema, untyped = seen.schema("weigh"), seen.schema("shout")["properties"]["text"]
    expect(untyped.get("type") == "string", 'In `def shout(text)`, text counts as a "string".')
    types = {name: about.get("type") for name, about in schema["properties"].items()}
    about = "For weigh(part: str, count: int = 1, boxed: bool = False), the model is told"
    wanted = {"part": "string", "count": "integer", "boxed": "boolean"}
    expect(types == wanted, f"{about} of these types:{quoted(str(types))}")
    required = schema.get("required")
    expect(required == ["part"], f"{about} that it must give:{quoted(str(required))}")


def search(bench: Bench) -> None:
    if not is_fetched():
        bench.run(needs=["search_docs"])  # An unwritten stage needs no download.
        model_folder()  # That is no part of the agent's time.
    sections = {
        "Opening hours": "We open at nine and close at six, Monday to Saturday.",
        "Payment": "We take cards and cash. Cheques are not accepted.",
        "Refunds": "Unused goods may be returned within 45 days.",
        "Staff": "New mechanics are trained by the foreman for three weeks.",
        "Backups": "The database is copied to tape every night.",
        "Parking": "There is room for two cars behind the building.",
    }
    guide = "\n\n".join(f"## {title}\n{text}" for title, text in sections.items())
    bench.write({"docs/guide.md": f"# Guide\n\n{guide}\n", "README.md": "# Shop\nBicycles.\n"})
    question = "Can I send back something I bought?"
    bench.write({"keys.md": "The spare key is under the mat.\n", "empty.md": ""})
    bench.write({"pets.md": "Dogs are welcome, on a lead.\n\n# Bells\nWe stock three kinds.\n"})
    moves = [call("search_docs", query=q) for q in (question, "A spare key?", "Are dogs welcome?")]
    found, plain, above = bench.run(moves, needs=["search_docs"]).results(3)
    expect("45 days" in found, f"{question!r} should find Refunds. It found:{quoted(found)}")
    expect("docs/guide.md" in found, "Give each passage's path, so that the model can cite it.")
    shown = sum(text in found for text in sections.values())
    expect(shown <= 3, f"It returned {shown} of 6 sections. Cut at headings, and keep the best.")
    expect("under the mat" in plain, "A file with no heading gave:" + quoted(plain))
    expect("on a lead" in above, "The text above a file's first heading was left out.")
    bench.newer_checks()
    plant_secrets(bench)
    # lessonkit masks a password in this tool's result, so look for the rest of the file.
    [found] = bench.run(call("search_docs", query="The database's password")).results(1)
    expect("The database.\n" not in found, f"search_docs read a private file. {ONLY_FILES}")


def loop(bench: Bench) -> None:
    options = [*bench.tools(SCALES), "--yes"]
    chain, saddle, tube, bell = (call("weigh", part=p) for p in ("chain", "saddle", "tube", "bell"))
    typed = "Weigh them.\nThanks.\n"
    seen = bench.run(chain, [saddle, tube], "900 grams.", task=None, typed=typed, options=options)
    expect(len(seen.requests) > 3, "The model needed two rounds of calls, and got only one.")
    expect("tube" in seen.results(3)[2], "Answer a reply's calls in their order.")
    seen.answered("900 grams.")
    kept = "900 grams." in text_of(seen.requests[-1])
    expect(kept, "The next task didn't see this one's answer. Add to `messages` itself.")

    seen = bench.run([call("paint"), bell, ToolCall("weigh", '{"part": "cha')], "", options=options)
    unknown, raised, garbled = seen.results(3)
    named = unknown.startswith("Error") and "weigh" in unknown
    expect(named, "For a tool that doesn't exist, start with Error and name those that do.")
    expect("scales are stuck" in raised, "When a tool raises, tell the model its message.")
    expect(garbled.startswith("Error"), "For a call that lacks an argument, start with Error.")
    expect(len(seen.requests) == 3, "An empty reply is no answer. Ask the model to try again.")
    expect(seen.requests[2]["messages"][-1]["role"] == "user", "Say that the reply was empty.")
    seen.answered()

    seen = bench.run(*[chain] * 50, options=options)
    repeats = len(seen.requests)
    expect(repeats <= 4, f"The model made the same call {repeats} times. Stop at the third.")
    expect(seen.status == 1 and "stuck" in seen.err, 'A model that repeats itself ends "stuck".')

    # The server refuses the second task if the first one left a call with no result.
    bench.run(chain, chain, chain, task=None, typed=typed, options=options).answered()

    seen = bench.run(*(call("weigh", part=f"spoke {n}") for n in range(50)), options=options)
    expect(seen.status == 1 and "step_limit" in seen.err, 'With no steps left, say "step_limit".')

    bench.newer_checks()
    moves = [move for n in range(4) for move in (call("note_down", text=f"{n}" * n), chain)]
    seen = bench.run(*moves, options=[*bench.tools(SCALES + NOTES), "--yes"])
    why = "A call was repeated after a file had changed, which is not stuck. Compare with ==."
    expect(seen.status == 0, why)


def mcp(bench: Bench) -> None:
    moves = [call("repair_price", job="gears"), call("repair_price", job="paint"), call("close_up")]
    # On Windows it is a .cmd file, as `npx` is.
    command = f'"{sys.executable}" "{WORKSHOP}"'
    bench.write({"../workshop.cmd": f"@{command}\r\n"})
    env = {"PATH": os.pathsep.join([str(bench.folder), os.environ.get("PATH", "")])}
    options = ["--mcp", "workshop" if os.name == "nt" else command]
    seen = bench.run(moves, options=options, env=env, needs=["repair_price"])
    paged = "close_up" in str(seen.requests[0]["tools"])
    expect(paged, "The server's list has a second page. Ask for it with its nextCursor.")
    expect("job" in seen.schema("repair_price")["properties"], "Pass on the server's own schema.")
    price, failed, risky = seen.results(3)
    expect(price.strip() == "27 euros", "The server said '27 euros', and you said:" + quoted(price))
    told = failed.startswith("Error") and "no price" in failed
    expect(told, "When isError is set, start with Error and pass on the text.")
    expect("Closed" not in risky, "A tool with no readOnlyHint ran without approval.")
    seen = bench.run(moves[0], options=["--mcp", f"{command} 2026-07-28"], asks=False)
    newer = seen.requests and seen.results(1) == ["27 euros"]
    expect(newer, "A server of 2026-07-28 has no handshake, and wants _meta:" + quoted(seen.err))


def calls(bench: Bench) -> None:
    written = '{"name": "weigh", "arguments": {"part": "%s"}}'
    seen = bench.run(
        f"Let me see.\n<tool_call>{written % 'chain'}</tool_call>",
        f"```json\n[{written % 'tube'}, {written % 'saddle'}]\n```",
        f'<think>{written % "horn"}?\nNo.</think>The order is {{"name": "Ada"}}.',
        options=[*bench.tools(SCALES), "--yes"],
    )
    expect(len(seen.requests) > 1, "A call that came as text was taken for the answer.")
    expect(len(seen.requests) > 2, "Two calls in a ```json fence were taken for the answer.")
    expect("horn weighs" not in text_of(seen.requests[-1]), "A call inside <think> was run.")
    expect(len(seen.requests) == 3, "JSON that names none of your tools is not a call.")
    expect("saddle weighs" in seen.results(3)[2], "Pass each call's arguments on.")
    seen.answered('The order is {"name": "Ada"}.')
    expect("horn" not in seen.out, "Leave the model's thinking out of the answer.")
    seen = bench.run('<tool_call>{"name": "paint", "arguments": {"colour": "red"}}</tool_call>')
    told = len(seen.requests) == 2 and seen.results(1)[0].startswith("Error")
    expect(told, "A call to a tool that doesn't exist became the answer. Let the loop refuse it.")

    bench.newer_checks()
    tagged = "<tool_call>\n<function=weigh>\n<parameter=part>\nhorn\n</parameter>\n</function>\n"
    other_word = '{"name": "weigh", "parameters": {"part": "tube"}}'
    seen = bench.run(f"{tagged}</tool_call>", other_word, options=[*bench.tools(SCALES), "--yes"])
    sent = text_of(seen.requests[-1])
    expect("The horn weighs" in sent, "A call in Qwen's tags was not run with its arguments.")
    expect("The tube weighs" in sent, 'A call that says "parameters" lost its arguments.')


def budget(bench: Bench) -> None:
    days = [[call("log", day=day) for day in pair] for pair in ([1, 2], [3, 4], [5, 6], [8, 9])]
    task, options = "Read the logs of the whole week.", [*bench.tools(LOGS), "--yes"]
    seen = bench.run(*days, call("log", day=7), task=task, options=options, window=4096)
    seen.answered()
    last = seen.requests[-1]
    expect(task in text_of(last), "The task must stay, however much else goes.")
    expect("Day 8 begins" in text_of(seen.requests[-2]), "Remove the oldest results, not them all.")
    newest = last["messages"][-1]["content"]
    whole = "Day 7 begins" in newest and "It ends." in newest
    expect(whole, "Keep the start and the end of the newest result, however long it is.")
