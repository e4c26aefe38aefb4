"""The check of lesson 00's stage, which is a program of its own inside `my_agent`."""

from lessonkit.course.checks import expect
from lessonkit.course.grading.bench import Bench, Seen, quoted

CODE = "def tax(cents):\n    return cents * 12 // 100\n\n\ndef post():\n    return 495\n"
TESTS = "from tax import tax\n" + "".join(
    f"\n\ndef test_{euros}():\n    assert tax({euros}00) == {euros * 21}\n" for euros in range(1, 6)
)


class PageBench(Bench):
    """Runs `python -m my_agent.one_page`, in place of `python -m my_agent`."""

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench.agent.with_name(f"{bench.agent.name}.one_page"), bench.project)
        self.whole = bench

    def last_frame(self, traceback: str) -> str:
        return self.whole.last_frame(traceback)

    def play(self, *replies: str, typed: str) -> Seen:
        """One run on a fresh bug."""
        self.write({"rates/tax.py": CODE, "rates/test_tax.py": TESTS})
        seen = self.run(*replies, task="The tax is too low.", typed=typed, asks=False)
        stopped = "Your agent stopped early:" + quoted(seen.out + seen.err)
        expect(seen.requests and seen.status != 2, stopped)
        return seen


def tax_of(percent: str) -> str:
    return f"```python\ndef tax(cents):\n    return cents * {percent} // 100\n```"


def one_page(bench: Bench) -> None:
    page = PageBench(bench)
    cheat = "```python\ndef test_1():\n    pass\n```"
    replies = [tax_of("21"), "tax.py, test_tax.py\x1b[2J", tax_of("("), cheat, tax_of("20")]
    seen = page.play(*replies, tax_of("21"), typed="y\ny\n")
    told = [request["messages"][-1]["content"] for request in seen.requests]
    expect("The tax is too low." in told[0], "The first request must hold the task.")
    expect("test_1" in told[0], "Run the tests first, and show the model what fails.")
    expect("test_4" not in told[0], "Five tests fail. Send only first_few of the failures.")
    expect(len(told) > 1, "The model hadn't read the file, so its code must not be saved. Go on.")
    expect(len(told) > 2 and CODE in told[2], "The model named tax.py, and wasn't shown that file.")
    expect(page.read("rates/test_tax.py") == TESTS, "The model edited a test. Leave those out.")
    expect(len(told) == 6, "The model needed six replies. Go on until the tests pass.")
    expect("not valid Python" in told[3], "Tell the model when its code is not valid Python.")
    expect("20 == 21" in told[5], "After an edit, run the tests, and send back what fails.")
    history = [message["content"] for message in seen.requests[-1]["messages"]]
    expect(tax_of("20") in history, "Add the model's own replies to `messages` too.")
    fixed = page.read("rates/tax.py") == CODE.replace("12", "21")
    expect(fixed, "Replace the function of the same name, and leave the rest of the file.")
    expect(seen.status == 0, "The tests pass, so `agent` should return True.")
    expect("\x1b" not in seen.out, "A reply could wipe your terminal. Use `say`, and not `print`.")

    page.play("rates/tax.py", tax_of("21"), typed="n\n")
    expect(page.read("rates/tax.py") == CODE, "A change was saved after a no. Use project.save.")
    seen = page.play(typed="")
    expect(seen.status == 1, "The model changed nothing, so `agent` should return False.")
