"""A model that makes no mistakes finishes everyday requests, whatever its size is said to be."""

import shutil
import subprocess
import sys
from itertools import pairwise

import pytest
from everyday.model import HonestModel, Swap, Write, is_side_request
from everyday.projects import MARCH, PERIODS, SLUGS, SPENT
from scripted import say

from lessonkit import Chat, Model

pytestmark = pytest.mark.slow

CLI, MODELS, PARSE, REPORT = (f"spent/{name}.py" for name in ("cli", "models", "parse", "report"))
AUDIT, BACKUP, TESTS = "spent/audit.py", "spent/backup.py", "tests/test_report.py"


class User:
    """Has a project, and talks to lessonkit about it."""

    def __init__(self, root, endpoint, name, **options):
        self.root, self.model = root, HonestModel(root)
        self.chat = Chat(root, Model(name, base_url=endpoint.url), **options)
        endpoint.play(self.model)

    def says(self, message, script, proof):
        self.model.begin(script, wants="files" if proof else "words")
        run = self.chat.say(message, lambda approval: True, unread=True)
        if self.model.faults:
            pytest.fail(self.model.faults[0])
        assert (run.stop, run.proof) == ("answered", proof), (run.error, run.answer)
        assert next(self.model.replies, None) is None, "The turn ended before the model had."
        return run

    def runs(self, *command, status=0):
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def python(self, *arguments, status=0):
        return self.runs(sys.executable, "-B", *arguments, status=status)

    def spent(self, *arguments):
        return self.python("-m", "spent.cli", "march.txt", *arguments).splitlines()

    def reads(self, path):
        return (self.root / path).read_text("utf-8")


@pytest.fixture(params=["qwen3.5:9b", "qwen3.5:2b"])
def user_of(request, project, endpoint, home):
    """Afterwards, each request must have begun with the whole of the one before it."""
    endpoint.models = [{"id": request.param}]
    yield lambda files, **options: User(project(files), endpoint, request.param, **options)
    for earlier, later in pairwise(r for r in endpoint.requests if not is_side_request(r)):
        for part in ("tools", "messages"):
            assert later.get(part, [])[: len(earlier.get(part, []))] == earlier.get(part, [])


@pytest.fixture
def user(user_of):
    return user_of(SPENT)


@pytest.fixture
def shell(needs):
    from lessonkit.confine.levels import self_test_fault

    needs(not self_test_fault(), f"Install bubblewrap: {self_test_fault()}")


def test_a_pasted_traceback(user_of):
    load = (
        "def load(path):\n"
        '    with open(path, encoding="utf-8") as file:\n'
        "        return [parse_line(line) for line in file if line.strip()]\n"
    )
    test = (
        "def test_blank_lines_are_skipped(tmp_path):\n"
        '    (tmp_path / "a.txt").write_text("\\n")\n'
        '    assert load(tmp_path / "a.txt") == []\n'
    )

    def script(model):
        yield from model.send(Write(PARSE, load))
        yield from model.when_asked_for_a_test(Write("tests/test_parse.py", test))

    user = user_of(SPENT | {"april.txt": f"{MARCH}\n"})
    traceback = user.python("-m", "spent.cli", "april.txt", status=1)
    user.says(f"getting this when my file ends in an empty line\n\n{traceback}", script, "shown")
    assert "total: 550.00" in user.python("-m", "spent.cli", "april.txt")


def test_a_feature_in_three_files_with_docs(user):
    parse_line = (
        "def parse_line(line):\n"
        '    day, category, amount, *note = line.strip().split(";")\n'
        "    return Expense(date.fromisoformat(day), category, parse_amount(amount), *note)\n"
    )
    rows_end = '    return "\\n".join([*rows, f"total: {total(expenses)}"])\n'
    notes = '    rows += [f"* {expense.note}" for expense in expenses if expense.note]\n'
    example, docs = "    2024-03-01;food;12.50\n", "\nA fourth field is a note for the report.\n"
    test = (
        "def test_notes_are_listed():\n"
        '    assert "* tea" in render([parse_line("2024-03-01;food;2;tea")])\n'
    )

    def script(model):
        for path in (MODELS, PARSE, REPORT):
            yield from model.find(path, "amount")
        yield from model.send(
            Swap(MODELS, "    amount: Decimal\n", '    amount: Decimal\n    note: str = ""\n'),
            Write(PARSE, parse_line),
            Swap(REPORT, rows_end, notes + rows_end),
            Swap("README.md", example, example + docs),
        )
        yield from model.when_asked_for_a_test(Write(TESTS, test))

    message = "Let an expense have an optional note as a 4th field, and list the notes in the "
    user.says(message + "report. Mention it in the README.", script, "shown")
    (user.root / "march.txt").write_text(f"{MARCH}2024-03-21;food;1;birthday cake\n")
    assert user.spent()[-2:] == ["* birthday cake", "total: 551.00"]
    assert user.reads("README.md") == SPENT["README.md"].replace(example, example + docs)


def test_moving_a_class_to_a_new_module(user):
    budget = SPENT[MODELS][SPENT[MODELS].index("@dataclass\nclass Budget") :]
    imports = "from dataclasses import dataclass\nfrom decimal import Decimal\n\n\n"
    old, new = "from spent.models import Budget\n", "from spent.budget import Budget\n"

    def script(model):
        yield from model.search("Budget")
        yield from model.send(
            Write("spent/budget.py", imports + budget),
            Swap(MODELS, budget, ""),
            Swap(CLI, old, new),
            Swap("tests/test_budget.py", old, new),
        )

    user.says("move Budget out of models.py into its own module, spent/budget.py", script, "shown")
    assert "Budget" not in user.reads(MODELS) and user.reads("spent/budget.py").endswith(budget)
    assert user.spent("--budget", "600")[-1] == "left: 50.00"


def test_a_rename_together_with_a_change(user):
    test = (
        "def test_the_biggest_comes_first():\n"
        '    assert list(category_totals(load("march.txt"))) == ["rent", "books", "food"]\n'
    )

    def script(model):
        yield from model.call(("rename", {"name": "by_category", "new_name": "category_totals"}))
        yield from model.send(
            Swap(REPORT, "    return dict(sums)\n", "    return dict(sums.most_common())\n"),
            Write(TESTS, test),
        )

    message = "Rename by_category to category_totals and make it return the biggest first"
    user.says(message, script, "shown")
    assert "by_category" not in user.reads(REPORT) + user.reads(TESTS)
    assert user.spent()[:3] == ["rent: 500", "books: 30", "food: 20.00"]


def test_a_new_flag(user):
    parse = "    options = parser.parse_args(words)\n"
    show = "    print(render(expenses))\n"
    only = "    expenses = [e for e in expenses if options.only in (None, e.category)]\n"
    test = (
        "def test_only_one_category(capsys):\n"
        '    main(["march.txt", "--only", "rent"])\n'
        '    assert capsys.readouterr().out == "rent: 500\\ntotal: 500\\n"\n'
    )

    def script(model):
        yield from model.find(CLI, "add_argument")
        yield from model.edit(
            Swap(CLI, parse, f'    parser.add_argument("--only")\n{parse}'),
            Swap(CLI, show, only + show),
        )
        yield say("I added the flag.")
        yield from model.when_asked_for_a_test(Write("tests/test_cli.py", test))

    user.says("Can you add an --only CATEGORY flag to the command line?", script, "shown")
    assert user.spent("--only", "food") == ["food: 20.00", "total: 20.00"]


def test_type_hints_for_a_file(user):
    hinted = (
        PERIODS.replace("month_end(day):", "month_end(day: date) -> date:")
        .replace("quarter(day):", "quarter(day: date) -> int:")
        .replace("parse_month(text):", "parse_month(text: str) -> date:")
    )

    def script(model):
        yield from model.send(Write("spent/periods.py", hinted[hinted.index("def ") :]))

    user.says("add type hints to spent/periods.py", script, "none")
    assert user.reads("spent/periods.py") == hinted


def test_a_linters_complaints(user, shell):
    def script(model):
        complaints = yield from model.run("python -m pyflakes spent")
        assert "'os' imported but unused" in complaints and "'width'" in complaints
        yield from model.edit(
            Swap(BACKUP, "import os\n", ""), Swap(AUDIT, "    width = len(action)\n", "")
        )
        assert "spent/" not in (yield from model.run("python -m pyflakes spent"))
        yield say("pyflakes has no complaints now.")
        yield from model.when_asked_for_a_test()

    user.says("pyflakes is complaining, please clean that up", script, "none")
    assert user.python("-m", "pyflakes", "spent") == ""


def test_a_deprecated_call_in_several_files(user):
    back_up, log_line = (
        text[text.index("def ") :].replace("utcnow()", "now(UTC)")
        for text in (SPENT[BACKUP], SPENT[AUDIT])
    )
    imports = "from datetime import UTC, datetime\n\n\n"

    def script(model):
        yield from model.search("utcnow")
        yield from model.send(Write(BACKUP, imports + back_up), Write(AUDIT, imports + log_line))
        yield from model.when_asked_for_a_test()

    user.says("datetime.utcnow() is deprecated in 3.12. Replace it everywhere.", script, "none")
    assert "utcnow" not in user.reads(BACKUP) + user.reads(AUDIT)
    use = "from spent import audit, backup; print(audit.log_line(backup.back_up('march.txt')))"
    assert " march.txt.2" in user.python("-c", use)


def test_tests_for_a_module(user):
    tests = (
        "from datetime import date\n\n"
        "from spent.periods import month_end, parse_month, quarter\n\n\n"
        "def test_a_leap_february():\n"
        '    assert month_end(parse_month("2024-02")) == date(2024, 2, 29)\n\n\n'
        "def test_april_starts_the_second_quarter():\n"
        "    assert quarter(date(2024, 4, 1)) == 2\n"
    )

    def script(model):
        yield from model.look_at(("spent/periods.py", PERIODS))
        yield from model.send(Write("tests/test_periods.py", tests))

    user.says("periods.py has no tests, write some", script, "none")
    assert "2 passed" in user.python("-m", "pytest", "tests/test_periods.py")
    assert user.reads("spent/periods.py") == PERIODS


def test_a_correction(user):
    def sorting(key, first_rows):
        render = (
            "def render(expenses):\n"
            f"    sums = sorted(by_category(expenses).items(), key=lambda row: {key})\n"
            '    rows = [f"{name}: {amount}" for name, amount in sums]\n'
            '    return "\\n".join([*rows, f"total: {total(expenses)}"])\n'
        )
        test = (
            "def test_rows_are_sorted():\n"
            f'    assert render(load("march.txt")).splitlines()[:2] == {first_rows}\n'
        )
        return lambda model: model.send(Write(REPORT, render), Write(TESTS, test))

    rising, falling = ["food: 20.00", "books: 30"], ["rent: 500", "books: 30"]
    user.says("Sort the rows in render by amount", sorting("row[1]", rising), "shown")
    assert user.spent()[:2] == rising
    user.says("no, do it the other way", sorting("-row[1]", falling), "shown")
    assert user.spent()[:2] == falling


def test_a_javascript_package(user_of, needs, shell):
    node = needs(shutil.which("node"), "Install Node.js.")
    slugify = (
        'export function slugify(text, separator = "-") {\n'
        "  return words(text).join(separator);\n"
        "}\n"
    )
    test = 'test("takes a separator", () => {\n  assert.equal(slugify("a b", "_"), "a_b");\n});\n'

    def script(model):
        yield from model.send(Write("index.js", slugify))
        yield from model.when_asked_for_a_test(Write("test/index.test.js", test))

    user = user_of(SLUGS, test_command="node --test")
    user.says("slugify should take an optional separator, default is the dash", script, "shown")
    assert "pass 2" in user.runs(node, "--test")


def test_a_review_of_the_diff_writes_nothing(user, shell):
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=no"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        user.runs(*git, *command)
    (user.root / REPORT).write_text(SPENT[REPORT].replace("] += ", "] = "))
    before = user.runs("git", "diff"), user.runs("git", "status", "--short")
    line = "        sums[expense.category] = expense.amount\n"
    advice = Swap(REPORT, line, line.replace("=", "+="))

    def script(model):
        assert f"+{line}" in (yield from model.run("git diff"))
        yield say(f"Now only a category's last expense counts. I would put this back:\n\n{advice}")

    run = user.says("Review my git diff before I commit", script, None)
    assert "last expense counts" in run.answer
    assert (user.runs("git", "diff"), user.runs("git", "status", "--short")) == before
