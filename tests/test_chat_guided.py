"""A chat with a small model: code reads the request, shows the function, and places the reply."""

import json
import sys

import pytest
from scripted import say

from lessonkit import Chat

NET = '''"""Networks."""


def is_valid_cidr(text):
    """Whether it has a mask."""
    # A slash will do.
    return text.count("/") == 1


def first(items):
    return items[0]


class Pool:
    def size(self, *extra):
        return 4 + len(extra)


class Range:
    def size(self):
        return 0
'''
VALID = NET[NET.index("def is_valid") : NET.index("\n\n\ndef first")]
TESTS = "import net\n\n\ndef test_first():\n    assert net.first([7]) == 7\n"
EDIT = say("They want the code changed, so I edit the project.")


def fence(code):
    return say(f"Here it is:\n```python\n{code}\n```\nThat should do.")


def first(body):
    return fence(f"def first(items):\n    {body}")


def swap(old, new):
    return fence(f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE")


def changes(approval):
    return approval.kind == "change"


@pytest.fixture
def root(project, home):
    return project({"net.py": NET, "tests/test_net.py": TESTS, "README.md": "# Net\n"})


@pytest.fixture
def chat(root, endpoint):
    return Chat(root, endpoint.model(), strategy="guided")


def last_sent(endpoint):
    return endpoint.requests[-1]["messages"][-1]["content"]


def form(*roles, kind="code", test=False):
    """The model's form, from lines such as "first: edit"."""
    filled = {"#kind": kind, "#tests": "yes" if test else "no"}
    return say(json.dumps(filled | dict(line.split(": ") for line in roles)))


def renaming(old, new):
    return say(json.dumps({"old": old, "new": new}))


def everything(approval):
    return True


def text(root, name="net.py"):
    return (root / name).read_text()


def test_an_edit_of_one_place_needs_no_plan_and_keeps_the_rest(chat, root, endpoint):
    (root / "net.py").write_bytes(NET.replace("\n", "\r\n").encode())
    endpoint.play(fence(VALID.replace("==", ">=")))
    assert chat.say("/edit Make is_valid_cidr accept more slashes.", changes).stop == "answered"
    assert 'text.count("/") == 1' in last_sent(endpoint) and "items" not in last_sent(endpoint)
    assert len(endpoint.requests) == 1 and "tools" not in endpoint.requests[0]
    expected = NET.replace("==", ">=").replace("\n", "\r\n")
    assert (root / "net.py").read_bytes() == expected.encode()


@pytest.mark.parametrize(
    "replies",
    [
        [say("They want to see an example, so I only reply.")],
        [say("They want an example, so I edit the project.")],
        [say("They are greeting, so I don't edit the project.")],
        [say("No idea.")],
        [EDIT, form(kind="question")],
        [EDIT, form("first: only mentioned", kind="test", test=True)],
    ],
)
def test_a_question_never_writes(chat, root, endpoint, replies):
    endpoint.play(*replies, fence("def first(items):\n    return 1"))
    run = chat.say("Give an example of `first`.", everything)
    assert text(root) == NET and run.stop == "answered" and "return 1" in run.answer


def test_steps_share_one_approval_and_one_undo(chat, root, endpoint):
    endpoint.play(
        EDIT,
        form("size: edit", "is_empty: new function", test=True),
        fence("def is_empty(self):\n    return not self.size()"),
        fence("def size(self, *extra):\n    return math.floor(4 + len(extra))"),
        fence("class Pool:\n    pass\ndef test_empty():\n    assert not Pool().is_empty()"),
    )
    asked = []
    run = chat.say("Pool braucht is_empty, size rundet ab, mit Test", lambda a: not asked.append(a))
    assert [a.kind for a in asked] == ["change", "tests"] and run.stop == "answered"
    assert [step.done for step in run.plan] == [True] * 3
    assert "import math" in text(root) and "\n\n    def is_empty(self):\n" in text(root)
    assert "from net import Pool" in text(root, "tests/test_net.py")
    assert chat.command("/test") == "Tests: 2 passed."
    chat.command("/undo")
    assert (text(root), text(root, "tests/test_net.py")) == (NET, TESTS)


def test_a_step_that_fails_is_reported_and_the_others_are_kept(chat, root, endpoint):
    plan = form("first: edit", "is_valid_cidr: edit")
    endpoint.play(EDIT, plan, *[say("No.")] * 3, first("return items[-1]"))
    run = chat.say("Change first and is_valid_cidr.", changes)
    assert [step.done for step in run.plan] == [False, True] and run.stop == "gave_up"
    assert "Not done: Change is_valid_cidr" in run.answer and "items[-1]" in text(root)


@pytest.mark.parametrize("reply", ["return items[0]", "return items[1]"])
def test_a_function_beside_a_new_class_changes_only_to_use_it(chat, root, endpoint, reply):
    new = "class EmptyError(Exception):\n    pass"
    plan = form("first: edit", "EmptyError: new class")
    endpoint.play(EDIT, plan, fence(new), *[first(reply)] * 3)
    run = chat.say("Add EmptyError, next to `first`", changes)
    assert run.stop == "answered" and "Left as it was: first in net.py" in run.answer
    assert text(root) == f"{NET}\n\n{new}\n"


@pytest.mark.parametrize(
    "message", ["Rename `first` to `head` everywhere.", "rename first to head"]
)
def test_a_rename_needs_no_model(chat, root, endpoint, message):
    assert chat.say(message, changes).stop == "answered" and endpoint.requests == []
    assert "def head(" in text(root) and "net.head(" in text(root, "tests/test_net.py")


def test_the_form_has_only_the_names_of_the_request(chat, root, endpoint):
    extras = ["get_limit: new function", "is_valid_cidr: delete", "made_up.py: edit"]
    endpoint.play(EDIT, form("first: edit", "max_size: whatever", *extras), first("return 1"))
    run = chat.say("`first` needs a max_size", changes)
    assert [step.place for step in run.plan] == ["first in net.py"]
    schema = endpoint.requests[1]["response_format"]["json_schema"]["schema"]
    assert schema["required"] == ["#kind", "#tests", "first", "max_size"]


def test_only_what_nothing_uses_is_deleted(chat, root, endpoint):
    endpoint.play(EDIT, form("first: delete", "is_valid_cidr: delete", kind="delete"))
    run = chat.say("Drop first and is_valid_cidr", changes)
    assert "still used by test_first" in run.answer
    assert text(root) == '"""Networks."""\n\n\n' + NET[NET.index("def first") :]


def test_a_name_that_means_two_things_gets_a_question(chat, root, endpoint):
    run = chat.say("/edit Make size return 1.", changes)
    assert run.stop == "unclear" and "2. Range.size in net.py" in run.error
    assert endpoint.requests == []
    endpoint.play(fence("def size(self):\n    return 1"))
    chat.say("2", changes)
    assert text(root) == NET.replace("return 0", "return 1")


@pytest.mark.parametrize("name", ["size", "`size`"])
def test_the_model_does_not_choose_between_two_meanings(chat, root, endpoint, name):
    endpoint.play(EDIT, form("size: edit"), first("return 1"))
    assert chat.say(f"Make {name} return 1.", changes).stop == "unclear" and text(root) == NET


@pytest.mark.parametrize("role", ["edit", "rename"])
def test_a_name_that_does_not_exist_gets_a_question(chat, root, endpoint, role):
    endpoint.play(form(f"frist_item: {role}"), say('{"old": "frist_item", "new": "None"}'))
    run = chat.say("/edit Make `frist_item` return None when items is empty.", changes)
    assert run.stop == "unclear" and "no `frist_item`" in run.error and text(root) == NET


def test_a_form_that_is_no_json_changes_nothing(chat, root, endpoint):
    endpoint.play(EDIT, say("Sure!"), first("return None"))
    assert chat.say("`first` should give None", changes).stop == "unclear" and text(root) == NET


def test_a_file_outside_the_project_is_refused(chat, endpoint):
    assert "outside the project" in chat.say("/edit Add a function to ../other.py", changes).answer


def test_a_class_gets_a_docstring_and_then_another(chat, root, endpoint):
    for words in ["Some addresses.", "A pool."]:
        endpoint.play(fence(f'class Pool:\n    """{words}"""'))
        chat.say("/edit Document `Pool`.", changes)
        assert text(root) == NET.replace("Pool:\n", f'Pool:\n    """{words}"""\n')


def test_a_test_calls_the_real_function_and_not_the_models_copy(chat, root, endpoint):
    test = "def test_number():\n    with pytest.raises(AttributeError):\n        is_valid_cidr(1)"
    endpoint.play(fence(f"{VALID}\n{test}"))
    chat.say("/edit write a test for `is_valid_cidr`", changes)
    written = text(root, "tests/test_net.py")
    assert "from net import is_valid_cidr" in written and "def is_valid_cidr" not in written
    assert text(root) == NET and chat.command("/test") == "Tests: 2 passed."


def test_a_new_test_that_fails_goes_back_to_the_model(project, home, endpoint):
    root = project({"calc.py": "def add(a, b):\n    return a + b\n"})
    function, test = "def subtract(a, b):\n    return a - b", "def test_it():\n    assert {}"
    wrong, right = (test.format(f"subtract(3, 1) == {n}") for n in (4, 2))
    plan = form("subtract: new function", test=True)
    endpoint.play(EDIT, plan, fence(function), fence(wrong), fence(right))
    chat = Chat(root, endpoint.model(), strategy="guided")
    assert (
        chat.say("Add a subtract() function to calc.py, with a test", everything).stop == "answered"
    )
    assert "assert 2 == 4" in last_sent(endpoint)
    assert text(root, "tests/test_calc.py") == f"from calc import subtract\n\n\n{right}\n"
    chat.command("/undo")
    assert [path.name for path in root.iterdir()] == ["calc.py"]


def test_what_the_user_expects_is_never_corrected(chat, root, endpoint):
    test = "def test_last():\n    assert first([1, 5]) == 5"
    plan = form("first: edit", test=True)
    endpoint.play(EDIT, plan, first("return items[:1][0]"), fence(test), first("return items[-1]"))
    assert chat.say("`first` should give 5 for [1, 5]. Test it.", everything).stop == "answered"
    assert "items[-1]" in text(root) and test in text(root, "tests/test_net.py")


def test_a_change_that_breaks_a_test_is_not_called_a_success(chat, endpoint):
    endpoint.play(lambda request: first("return None"))
    run = chat.say("/edit Simplify `first`.", everything)
    assert run.stop == "gave_up" and "/undo" in run.error and "Done" not in run.answer


def test_another_try_starts_from_the_old_code_and_keeps_the_other_steps(chat, root, endpoint):
    plan = form("first: edit", "is_valid_cidr: edit")
    wrong = fence("def first(items):\n    items = sorted(items) + [0]\n    return items[-1]")
    endpoint.play(
        EDIT, plan, fence(VALID.replace("1", "2")), wrong, first("return tuple(items)[0]")
    )
    assert chat.say("Change first and is_valid_cidr.", everything).stop == "answered"
    assert "sorted" not in last_sent(endpoint) and "assert 0 == 7" in last_sent(endpoint)
    assert text(root) == NET.replace("items[0]", "tuple(items)[0]").replace("== 1", "== 2")
    chat.command("/undo")
    assert text(root) == NET


@pytest.mark.slow
def test_a_new_test_that_crashes_by_itself_never_costs_the_code(chat, root, endpoint):
    crashing = (fence(f"def test_it():\n    assert first([1], {n})") for n in range(7))
    endpoint.play(
        EDIT,
        form("first: edit", test=True),
        first("return tuple(items)[0]"),
        *crashing,
    )
    run = chat.say("`first` should take any iterable. Test it.", everything)
    assert run.stop == "gave_up" and "tuple(items)" in text(root) and len(endpoint.requests) == 10
    assert text(root, "tests/test_net.py").count("def test_it") == 1


@pytest.mark.parametrize(
    ("message", "filled", "step"),
    [
        ("Pool needs a `reset`", form("reset: new function"), "Add to Pool in net.py: reset"),
        ("`first` needs `strict`", form("strict: new parameter"), "Change first in net.py"),
        ("Pool needs `limit`", form("limit: new attribute"), "Change Pool in net.py: give"),
        ("Add EmptyError to net.py", form("EmptyError: new class"), "Add to net.py: EmptyError"),
        ("Pool.size is off", form("Pool.size: only mentioned"), "Change Pool.size in net.py"),
        (
            "`first` needs `strict`, to raise like `Pool`",
            form("first: edit", "Pool: rename", "strict: new parameter"),
            "Change first in net.py",
        ),
        ("`first` is odd", form("first: delete"), "Change first in net.py"),
        ("`first` is slow", form("first: edit", kind="docs"), "Change first in net.py"),
        ("`first` is slow", form("first: edit", kind="test", test=True), "Change first in"),
        ("`first` fails on data.txt", form("first: edit"), "Change first in net.py"),
        ("Nothing tests first([])", form(kind="test", test=True), "Test first in net.py"),
        ("Explain `first` in README.md", form(kind="docs"), "Change README.md"),
        ('Say more in "README.md"', form(kind="docs"), "Change README.md"),
        ('"A slash will do" is wrong', form(), "Change is_valid_cidr in net.py"),
        (
            "is_valid_cidr works, unlike first()",
            form("is_valid_cidr: only mentioned", "first: edit"),
            "Change first in net.py",
        ),
        (
            "Let `first` take a pathlib.Path, as in first(Path())",
            form("first: edit", "Path: new class", "pathlib.Path: new class"),
            "Change first in net.py",
        ),
        (
            "Pool.size -> Pool.count, and its uses",
            form("Pool.size: rename", "Pool.count: new name"),
            "Rename Pool.size in net.py: count",
        ),
        (
            "s/first/_head/ in net.py",
            form("first: edit", "_head: new constant", kind="rename"),
            "Rename first in net.py: _head",
        ),
        (
            "Add Pool.is_full(max_size), and expose it",
            form("Pool.is_full: new function", "max_size: new parameter"),
            "Add to Pool in net.py: is_full",
        ),
    ],
)
def test_code_makes_the_plan_from_the_form(chat, endpoint, message, filled, step):
    endpoint.play(EDIT, filled)
    assert f"1. {step}" in chat.command(message) and len(chat.runs[0].plan) == 1


def test_an_attribute_goes_to_the_constructor_and_methods_to_the_class(chat, root, endpoint):
    (root / "job.py").write_text("class Job:\n    def __init__(self):\n        self.runs = 0\n")
    endpoint.play(
        EDIT,
        form("paused: new attribute", "pause: new function"),
        fence("def pause(self):\n    self.paused = True"),
        fence("def __init__(self):\n    self.runs = 0\n    self.paused = False"),
    )
    assert chat.say("Give Job a `paused` flag, and pause()", changes).stop == "answered"
    assert text(root, "job.py") == (
        "class Job:\n    def __init__(self):\n        self.runs = 0\n"
        "        self.paused = False\n\n    def pause(self):\n        self.paused = True\n"
    )


def test_a_method_and_its_shortcut_are_both_renamed(chat, root, endpoint):
    code = "class Job:\n    def get_all(self):\n        return 1\n\n\n"
    code += "def get_all():\n    return Job().get_all()\n"
    (root / "job.py").write_text(code)
    endpoint.play(EDIT, form("get_all: rename", "find_all: new name"))
    run = chat.say("get_all is find_all now, in Job and outside", changes)
    assert text(root, "job.py") == code.replace("get_all", "find_all")
    assert run.answer.endswith("Only names have changed.")


def test_a_new_attribute_is_set_and_then_used(chat, root, endpoint):
    (root / "jobs.py").write_text(JOBS)
    endpoint.play(
        EDIT,
        form("Job.run: only mentioned", "run_count: new attribute"),
        swap("self.wait_for = delay", "self.wait_for = delay\nself.run_count = 0"),
        swap("return delay + self.wait_for", "self.run_count += 1\nreturn delay + self.wait_for"),
    )
    assert chat.say("Keep a run_count, which Job.run raises", changes).stop == "answered"
    exec(text(root, "jobs.py"), names := {})
    (job := names["Job"](1)).run(1)
    assert job.run_count == 1


def test_a_rename_may_keep_the_old_name_for_the_package(chat, root, endpoint):
    (root / "shop").mkdir()
    (root / "shop/__init__.py").write_text('from .sums import add_up\n\n__all__ = ["add_up"]\n')
    (root / "shop/sums.py").write_text("def add_up(xs):\n    return sum(xs)\n")
    plan = form("add_up: rename", "total_of: new name")
    endpoint.play(EDIT, plan)
    assert chat.say("Call add_up total_of, and keep an alias", changes).stop == "answered"
    assert text(root, "shop/sums.py").endswith("sum(xs)\n\n\nadd_up = total_of\n")
    assert text(root, "shop/__init__.py") == (
        'from .sums import total_of\nfrom .sums import add_up\n\n__all__ = ["total_of", "add_up"]\n'
    )


def test_a_name_that_no_step_has_made_is_reported(chat, endpoint):
    endpoint.play(EDIT, form("first: edit"), first("return items[-1]"))
    run = chat.say("`first` should take the last. Add second_item too", changes)
    assert "The change has no `second_item`.\nNo new test checks this." in run.answer


def test_a_function_that_is_named_and_not_changed_is_reported(chat, endpoint):
    plan = form("first: edit", "is_valid_cidr: only mentioned")
    endpoint.play(EDIT, plan, first("return (items or [0])[0]"))
    run = chat.say("first(None) crashes, e.g. at night. So does is_valid_cidr", changes)
    assert run.answer.split("\n")[1:-1] == ["`is_valid_cidr` is as it was."]


@pytest.mark.parametrize(
    ("message", "edit", "half", "whole"),
    [
        (
            "`first` needs skip_n",
            "skip_n: new parameter",
            "def first(items, skip_n=0):\n    return items[0]",
            "def first(items, skip_n=0):\n    return items[skip_n]",
        ),
        (
            "Pool needs an is_big property",
            "is_big: new property",
            "def is_big(self):\n    return True",
            "@property\n    def is_big(self):\n        return True",
        ),
    ],
)
def test_half_of_the_work_gets_a_fresh_try(chat, root, endpoint, message, edit, half, whole):
    whole = f"    {whole}" if whole.startswith("@") else whole
    endpoint.play(EDIT, form(edit), fence(half), fence(whole))
    assert chat.say(message, changes).stop == "answered" and whole in text(root)
    assert "must use" in last_sent(endpoint) and half not in str(endpoint.requests[-1])


def test_a_commands_first_complaint_says_which_step_is_wrong(project, home, endpoint):
    root = project({"fee.js": "function fee(d) {\n  return d * 5;\n}\n", "fee.test.js": "// A\n"})
    (root / "check.py").write_text(
        "print('ok 1\\n' * 900)\nif 'dd' in open('fee.js').read():\n"
        "    exit('/tmp/x/fee.js:2:10: no dd\\n' + 'more\\n' * 900)\n"
    )
    test = say("```js\ntest('fee', () => {\n  fee(1);\n});\n```")
    plan = form("fee: edit", test=True)
    endpoint.play(
        EDIT,
        plan,
        swap("return d * 5;", "return dd * 7;"),
        test,
        swap("return d * 5;", "return d * 7;"),
    )
    command = f'"{sys.executable}" check.py'
    chat = Chat(root, endpoint.model(), strategy="guided", test_command=command)
    assert chat.say("Raise `fee`, with a test.", everything).stop == "answered"
    assert "fee.js:2:10: no dd" in last_sent(endpoint) and "ok 1" not in last_sent(endpoint)
    assert "d * 7" in text(root, "fee.js") and "fee(1)" in text(root, "fee.test.js")


def test_a_long_function_is_shown_with_its_whole_signature(chat, root, endpoint):
    long = "".join(f"    v{n} = x + {n}\n" for n in range(400)).replace("v250", "timeout")
    (root / "net.py").write_text(f"def f(\n    x,\n):\n{long}    return x\n")
    endpoint.play(swap("timeout = x + 250", "timeout = x * 2"))
    chat.say("/edit Double the timeout in `f`.", changes)
    assert "def f(\n    x,\n):\n    v0 = x + 0\n    v1 = x + 1\n    ...\n" in last_sent(endpoint)


def test_a_test_is_written_only_if_the_request_speaks_of_one(chat, endpoint):
    endpoint.play(EDIT, form("first: edit", test=True), first("return items[-1]"))
    assert len(chat.say("`first` should take the last item", changes).plan) == 1


def test_a_new_function_comes_without_the_models_tests(chat, root, endpoint):
    reply = "def last(x):\n    return x[-1]\n\ndef test_last():\n    assert last([1])"
    endpoint.play(EDIT, form("last: new function"), fence(reply))
    chat.say("net.py needs a `last`", changes)
    assert text(root) == f"{NET}\n\ndef last(x):\n    return x[-1]\n"


def test_a_test_command_stands_in_for_pytest(project, home, endpoint):
    root = project({"fee.js": "function fee(d) {\n  return d * 5;\n}\n"})
    command = f"\"{sys.executable}\" -c \"assert '7' in open('fee.js').read(), 'fee is off'\""
    endpoint.play(swap("return d * 5;", "return d * 6;"), swap("return d * 5;", "return d * 7;"))
    chat = Chat(root, endpoint.model(), strategy="guided", test_command=command)
    assert chat.say("/edit Raise `fee`.", everything).stop == "answered"
    assert "fee is off" in last_sent(endpoint) and "d * 7" in text(root, "fee.js")


def test_it_means_the_function_of_the_last_turn(chat, root, endpoint):
    chat.say("/ask What does `first` do?")
    endpoint.play(EDIT, form("first: edit"), first("return items[-1]"))
    chat.say("Have it take the other end.", changes)
    assert "items[-1]" in text(root)


def test_a_plain_name_counts_for_more_than_the_last_turn(chat, root, endpoint):
    (root / "more.py").write_text("def shorten(text):\n    return text[:5]\n")
    chat.say("/ask What does `first` do?")
    endpoint.play(EDIT, form(), fence("def shorten(text):\n    return text[:6]"))
    chat.say("In shorten, keep six letters", changes)
    assert "[:6]" in text(root, "more.py") and text(root) == NET


def test_a_test_for_that_is_told_what_that_was(chat, endpoint):
    endpoint.play(first("return items[0] if items else None"))
    chat.say("/edit `first` crashes on an empty list", changes)
    endpoint.play(
        EDIT, form(kind="test", test=True), fence("def test_it():\n    assert not first([])")
    )
    assert chat.say("Now add a test for that", changes).stop == "answered"
    assert "crashes on an empty list" in last_sent(endpoint)


def test_a_rename_gets_no_new_test(chat, endpoint):
    endpoint.play(EDIT, form("first: rename", "head_of: new name", test=True))
    assert len(chat.say("`first` should be head_of, in the tests too", changes).plan) == 1


def test_a_reason_gets_another_try_and_a_plain_no_does_not(chat, root, endpoint):
    endpoint.play(*(fence(f"def first(items):\n    return items[{n}]") for n in (1, 2, 3)))
    reasons = iter(["Not the second.", ""])
    for event in chat.send("/edit Change first to take another item."):
        if hasattr(event, "refuse"):
            event.refuse(next(reasons))
    assert len(endpoint.requests) == 2 and "Not the second." in last_sent(endpoint)
    assert text(root) == NET and not chat.runs[0].plan[0].done


def test_unusable_replies_end_the_turn(chat, root, endpoint):
    cut_off = say("```python\ndef first(items):\n    items = list(items)", finish="length")
    endpoint.play(fence("def first(items):\n    return head(items)"), cut_off)
    run = chat.say("/edit Simplify first.", changes)
    assert run.stop == "gave_up" and "`head` is not defined" in last_sent(endpoint)
    assert text(root) == NET


def test_a_file_that_is_saved_while_the_model_writes_stays(chat, root, endpoint):
    def save_then_reply(request):
        (root / "net.py").write_text(NET + "MINE = 1\n")
        return fence("def first(items):\n    return items[1]")

    endpoint.play(save_then_reply)
    assert "meanwhile" in chat.say("/edit Simplify first.", changes).error
    assert text(root) == NET + "MINE = 1\n"


@pytest.mark.parametrize("name", ["README.md", "docs/new.md"])
def test_a_short_file_is_written_whole(chat, root, endpoint, name):
    endpoint.play(say("```markdown\n# Net\n\n```\npip install net\n```\n```"))
    chat.say(f"/edit Add the install command to {name}", changes)
    assert text(root, name) == "# Net\n\n```\npip install net\n```\n"


def test_one_line_of_a_long_function(chat, root, endpoint):
    long = "".join(f"    v{n} = x + {n}\n" for n in range(400)).replace("v250", "timeout")
    (root / "net.py").write_text(f"def f(x):\n{long}    return x\n")
    endpoint.play(swap("timeout = x + 250", "timeout = x * 2"))
    chat.say("/edit Double the timeout in `f`.", changes)
    assert "timeout = x + 250" in last_sent(endpoint) and "v100" not in last_sent(endpoint)
    assert text(root) == f"def f(x):\n{long.replace('x + 250', 'x * 2')}    return x\n"


def test_a_follow_up_does_not_send_the_same_excerpt_again(chat, endpoint):
    runs = [chat.say(f"/ask {q}") for q in ["What does `first` do?", "Is it fast?", "Can it fail?"]]
    assert str(endpoint.requests[-1]).count("return items[0]") == 1
    assert runs[2].sources == runs[0].sources != [] and runs[2].warnings == []


def test_a_package_is_tested_in_the_file_of_its_name(project, home, endpoint):
    root = project({"shop/__init__.py": "def one():\n    return 1\n", "test_shop.py": ""})
    endpoint.play(fence("def test_one():\n    assert one() == 1"))
    Chat(root, endpoint.model(), strategy="guided").say("/edit Write a test for one.", changes)
    assert text(root, "test_shop.py").startswith("from shop import one\n")


def test_a_failure_is_explained_from_the_code_that_ran(chat, root, endpoint):
    (root / "net.py").write_text(NET.replace("items[0]", "items[0] + 7919"))
    endpoint.play(say("They want to know why a test fails, so I only reply."))
    chat.say("Why is the suite red?", everything)
    assert "+ 7919" in last_sent(endpoint) and "assert 7926 == 7" in last_sent(endpoint)


@pytest.mark.slow
def test_fixing_the_failing_test_runs_the_fixer(project, home, endpoint):
    test = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
    root = project({"calc.py": "def add(a, b):\n    return a - b\n", "test_calc.py": test})
    endpoint.play(say("They want failing tests fixed, so I edit the project."))
    chat = Chat(root, endpoint.model(), strategy="guided")
    assert chat.say("Fix the failing test", everything).stop == "answered"
    assert "a + b" in text(root, "calc.py") and "Restored calc.py" in chat.command("/undo")


def test_code_answers_what_the_model_would_invent(chat, endpoint):
    assert "changed no file" in chat.command("What have we changed so far?")
    assert "nothing to undo" in chat.command("Undo that.") and endpoint.requests == []


JOBS = """class Job:
    def __init__(self, delay):
        self.wait_for = delay

    def run(self, delay, loud=False):
        \"\"\":param delay: how long the delay is\"\"\"
        return delay + self.wait_for


class Slow(Job):
    def run(self, delay, loud=False):
        return super().run(delay=delay * 2)


def run_now(delay=0):
    return Job(delay=1).run(delay=delay)
"""


@pytest.mark.parametrize("role", ["edit", "rename"])
def test_a_parameter_is_renamed_with_its_callers_and_overrides(chat, root, endpoint, role):
    (root / "jobs.py").write_text(JOBS)
    endpoint.play(EDIT, form(f"Job.run: {role}", kind="rename"), renaming("delay", "pause"))
    run = chat.say("The delay argument of Job.run should be called pause", changes)
    expected = JOBS
    for old in ("delay, loud", "param delay", "delay + ", "delay * 2", "run(delay="):
        expected = expected.replace(old, old.replace("delay", "pause"))
    assert run.stop == "answered" and text(root, "jobs.py") == expected


def test_a_parameter_does_not_take_the_name_of_a_variable(chat, root, endpoint):
    clash = JOBS.replace("return delay +", "wait_for = 1\n        return delay +")
    (root / "jobs.py").write_text(clash)
    endpoint.play(EDIT, form(kind="rename"), renaming("delay", "wait_for"))
    run = chat.say("The delay argument of Job.run should be called wait_for", changes)
    assert "already means" in run.answer and text(root, "jobs.py") == clash


def test_an_attribute_is_renamed_without_a_model(chat, root, endpoint):
    (root / "jobs.py").write_text(JOBS)
    assert chat.say("Rename Job.wait_for to patience", changes).stop == "answered"
    assert text(root, "jobs.py") == JOBS.replace("wait_for", "patience")


@pytest.mark.parametrize(
    ("wish", "works", "warns"),
    [
        ("but keep the old name working with a DeprecationWarning", True, True),
        ("and leave an alias", True, False),
        ("and don't keep an alias", False, False),
        ("with no alias for the old name", False, False),
    ],
)
def test_code_keeps_an_old_name_if_the_request_says_so(
    chat, root, endpoint, recwarn, wish, works, warns
):
    endpoint.play(EDIT, form("Pool.size: edit"), renaming("Pool.size", "length"))
    assert chat.say(f"Rename Pool.size to length {wish}", changes).stop == "answered"
    exec(text(root), names := {})
    recwarn.clear()
    pool = names["Pool"]()
    assert pool.length(1) == 5 and hasattr(pool, "size") == works
    assert not works or pool.size(1) == 5
    assert [each.category for each in recwarn] == [DeprecationWarning] * warns


def test_a_wrapped_function_is_no_second_meaning(chat, root, endpoint):
    (root / "lazy.py").write_text("import functools, net\n\nfirst = functools.cache(net.first)\n")
    endpoint.play(EDIT, form("first: edit"), first("return items[-1]"))
    assert chat.say("first() should take the last", changes).stop == "answered"
    assert "items[-1]" in text(root)


@pytest.mark.parametrize(
    ("message", "owner"),
    [
        (
            "Could we get pool.grow() and pool.shrink()?",
            "pool.",
        ),
        ("I wish pools had .grow() and .shrink()", ""),
    ],
)
def test_new_methods_go_to_the_class_that_a_word_stands_for(chat, root, endpoint, message, owner):
    (root / "net.py").write_text(NET + "\n\npool = Pool()\n")
    half = "def grow(self):\n    return 1"
    tries = ["class Pool:\n    grow = 1\n    shrink = -1", f"{half}\ndef shrink(self): return -1"]
    roles = (f"{owner}{name}: new function" for name in ("grow", "shrink"))
    endpoint.play(EDIT, form(*roles), *map(fence, tries))
    assert chat.say(message, changes).stop == "answered"
    exec(text(root), names := {})
    assert (names["pool"].grow(), names["pool"].shrink()) == (1, -1)


def test_a_new_flag_goes_beside_the_other_flags(chat, root, endpoint):
    flag = '    parser.add_argument("--loud")\n'
    (root / "cli.py").write_text(f"def options(parser):\n{flag}    return parser\n")
    plan = form()
    endpoint.play(EDIT, plan, swap(flag.rstrip(), flag + flag.replace("loud", "mask-bits")))
    assert chat.say("nettool needs --mask-bits for the networks", changes).stop == "answered"
    assert flag + flag.replace("loud", "mask-bits") in text(root, "cli.py")


def test_a_method_that_the_model_rewrote_unseen_is_shown_to_it(chat, root, endpoint):
    others = "".join(f"    def lid_{n}(self):\n        return 'Box'\n" for n in range(40))
    old = f"class Box:\n{others}    def __str__(self):\n        return f'{{self.n}} cm'\n"
    (root / "box.py").write_text(old)
    guess, seen = (f"def __str__(self):\n    return f'{{self.{n}}} mm'" for n in ("size", "n"))
    endpoint.play(EDIT, form(), fence(guess), fence(seen))
    run = chat.say("Printing a Box should give its lid in mm", changes)
    assert text(root, "box.py") == old.replace(" cm", " mm")
    assert run.plan[0].place == "Box.__str__ in box.py"


def test_a_class_that_is_named_counts_for_more_than_the_last_turn(chat, root, endpoint):
    (root / "jobs.py").write_text(JOBS)
    endpoint.play(say("It takes the first."))
    chat.say("/ask What does `first` do?")
    endpoint.play(EDIT, form("Job.wait_for: rename"), renaming("Job.wait_for", "patience"))
    chat.say("Job.wait_for is confusing, call it patience", changes)
    assert text(root, "jobs.py") == JOBS.replace("wait_for", "patience")


@pytest.mark.slow
def test_a_wrong_new_test_never_costs_code_that_it_cannot_pass_either(chat, root, endpoint):
    wrong, right = (fence(f"def test_it():\n    assert first({x})") for x in ("None", "{1}"))
    code, worse = first("return tuple(items)[0]"), first("return sorted(items)[0]")
    endpoint.play(EDIT, form("first: edit", test=True), code, wrong, worse, right)
    assert chat.say("`first` should take any iterable. Test it.", everything).stop == "answered"
    assert "tuple(items)" in text(root) and "first({1})" in text(root, "tests/test_net.py")


@pytest.mark.parametrize(
    ("message", "reading", "kind", "role", "writes"),
    [
        ("Nit: `first` should be head_of", "I only reply", "rename", "rename", True),
        ("Could `first` be head_of?", "I edit", "question", "rename", True),
        ("Say if `first` should be head_of", "I only reply", "question", "rename", False),
        ("Liken `first` to head_of", "I only reply", "code", "only mentioned", False),
        ("Should `first` be head_of?", "I only reply", "rename", "rename", False),
    ],
)
def test_two_of_three_signs_make_a_request(
    chat, root, endpoint, message, reading, kind, role, writes
):
    filled = form(f"first: {role}", "head_of: new name", kind=kind)
    endpoint.play(say(f"So {reading}."), filled, say("It is fine."))
    assert chat.say(message, changes).stop == "answered" and ("head_of" in text(root)) == writes


def test_a_new_test_is_not_indented_like_an_aligned_argument(chat, root, endpoint):
    aligned = "from os import (sep,\n                linesep)\n"
    (root / "tests/test_net.py").write_text(aligned + TESTS)
    endpoint.play(fence(test := "def test_it():\n    assert net.first([1])"))
    chat.say("/edit write a test for `first`", changes)
    assert text(root, "tests/test_net.py").endswith(f"{test}\n")


@pytest.mark.parametrize(
    ("message", "filled", "steps"),
    [
        ("j.run(1) is slow", form("j.run: new function"), None),
        (
            "The constructor of Job needs a `name`, and Job.run too",
            form("Job.run: edit", "name: new parameter"),
            {"Job.__init__ in jobs.py", "Job.run in jobs.py"},
        ),
        (
            "Job needs a loud_count, of the loud ones",
            form("loud_count: new attribute"),
            {"Job.__init__ in jobs.py", "Job.run in jobs.py"},
        ),
    ],
)
def test_methods_that_a_request_only_points_to(chat, root, endpoint, message, filled, steps):
    (root / "jobs.py").write_text(JOBS)
    endpoint.play(EDIT, filled)
    run = chat.say(message)
    assert {step.place for step in run.plan} == (steps or set())
    assert steps or "Slow.run in jobs.py" in run.error


@pytest.mark.slow
def test_a_right_test_is_never_changed_to_fit_wrong_code(chat, root, endpoint):
    test = "def test_tenth():\n    assert first([100, 1]) == 90"
    bodies = (f"return items[0] // (10 if items[{n}:] else 1)" for n in (1, "+1", "0 + 1"))
    code = [first(body) for body in bodies]

    def reply(request):
        if "response_format" in request:
            return form("first: edit", test=True)
        code.append(code.pop(0))
        return fence(test) if "new test" in request["messages"][-1]["content"] else code[0]

    endpoint.play(reply)
    run = chat.say(
        "/edit With several items, `first` takes a tenth off. See test_first.", everything
    )
    assert run.stop == "gave_up" and text(root, "tests/test_net.py").endswith(f"{test}\n")


@pytest.mark.parametrize(
    ("wrong", "why"),
    [
        ("def test_first():\n    assert net.first([1])", "Choose another name"),
        ("from mine import first\ndef test_it():\n    assert first([1])", "from net import first"),
    ],
)
def test_a_new_test_replaces_no_old_one_and_imports_the_real_code(chat, root, endpoint, wrong, why):
    right = "def test_it():\n    assert net.first([2])"
    endpoint.play(fence(wrong), fence(right))
    chat.say("/edit write a test for `first`", changes)
    assert why in last_sent(endpoint) and text(root, "tests/test_net.py") == f"{TESTS}\n\n{right}\n"


def test_a_reply_with_code_and_its_test_is_applied_whole(chat, root, endpoint):
    code, test = (
        "def first(items):\n    return items[-1]",
        "def test_it():\n    assert net.first([1])",
    )
    endpoint.play(say(f"net.py\n```python\n{code}\n```\n\ntests/test_net.py\n```\n{test}\n```"))
    assert chat.say("/edit `first` takes the last. Test it.", changes).stop == "answered"
    assert text(root) == NET.replace("[0]", "[-1]")
    assert text(root, "tests/test_net.py") == f"{TESTS}\n\n{test}\n"


def test_an_invented_helper_replaces_nothing_and_is_reported(chat, root, endpoint):
    endpoint.play(
        fence("def is_valid_cidr(t):\n    return 1\ndef first(items):\n    return items[1]")
    )
    run = chat.say("/edit `first` takes the second", changes)
    assert text(root) == NET.replace("[0]", "[1]") and "wrote for is_valid_cidr" in run.answer


def test_a_new_entry_alone_never_replaces_a_changelog(chat, root, endpoint):
    old = "# Changes\n\n" + "".join(f"## 1.{n}\n\n- Part {n}.\n\n" for n in range(99, 0, -1))
    (root / "CHANGELOG.md").write_text(old)
    entry = "## 2.0\n\n- More."
    endpoint.play(fence(entry), swap("## 1.99", f"{entry}\n\n## 1.99"))
    assert chat.say("/edit Add a line to CHANGELOG.md", changes).stop == "answered"
    assert text(root, "CHANGELOG.md") == old.replace("## 1.99", f"{entry}\n\n## 1.99")
    assert "would delete much" in last_sent(endpoint)


@pytest.mark.parametrize("message", ["Remove add_up", "/edit Delete the function `add_up`."])
def test_a_deleted_function_leaves_no_export_behind(chat, root, endpoint, message):
    (root / "shop").mkdir()
    (root / "shop/__init__.py").write_text("from .sums import add_up, half\n")
    (root / "shop/sums.py").write_text("def add_up():\n    pass\n\n\ndef half():\n    pass\n")
    assert chat.say(message, changes).stop == "answered" and endpoint.requests == []
    assert text(root, "shop/__init__.py") == "from .sums import half\n"


def test_a_readme_that_was_cut_off_after_its_code_block_is_not_written(chat, root, endpoint):
    start = "# Net\n\nFor networks.\n\n```\npip install net\n```\n\n## Use\n\nImport it.\n"
    old = f"{start}\n## Licence\n\nMIT.\n"
    (root / "README.md").write_text(old)
    endpoint.play(lambda request: say(start.replace("For", "Made for"), finish="length"))
    run = chat.say("/edit Improve README.md", changes)
    assert text(root, "README.md") == old and "cut off" in run.answer
