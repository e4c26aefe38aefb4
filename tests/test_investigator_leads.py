import random

import pytest

from lessonkit import Sandbox
from lessonkit.actions.locate import from_report as suspects
from lessonkit.actions.locate.leads import MOST_LINES, leads_from
from lessonkit.codemap.map import CodeMap
from lessonkit.paths import material

FILES = {
    "src/app/one.py": "def outer(x):\n    return inner_step(x)\n",
    "src/app/two.py": "SCALE = 0\n\n\ndef inner_step(x):\n    return x / SCALE\n",
    "src/app/cart.py": "class Cart:\n    @property\n    def grandTotal(self):\n        return 1\n",
    "src/app/talk.py": "def a():\n    print('All is well here')\n",
    "src/app/broken.py": "def (:\n",
    "web/view.js": "const colour = 'mauve';\n",
    "tests/test_one.py": "def test_halving():\n    assert outer(2) == 1\n",
    "README.md": "inner_step outer mauve\n",
    "logo.png": b"\x89PNG\0\0\0\0",
}


@pytest.fixture
def code(project):
    return CodeMap(Sandbox(project(FILES)))


def find_leads(report, code):
    """By words and names alone, as in a large project."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(suspects, "is_small", lambda code: False)
        return leads_from(suspects.suspects(report, code)[0], report)


def places(report, code):
    return [f"{lead.path.split('/')[-1]}:{lead.start_line}" for lead in find_leads(report, code)]


@pytest.mark.parametrize(
    ("report", "first"),
    [
        ('File "/me/src/app/one.py", line 2\nFile "/me/src/app/talk.py", line 2', "talk.py:1"),
        ('File "/me/src/app/talk.py", line 2\nFile "/me/src/app/one.py", line 2', "one.py:1"),
        ('File "C:\\My Work\\src\\app\\talk.py", line 2, in a', "talk.py:1"),
        ('File "/venv/site-packages/app/talk.py", line 2', "talk.py:1"),
        ("src/app/talk.py:2: AssertionError", "talk.py:1"),
        ("See talk.py.", "talk.py:1"),
        ("talk.py, line 900", "talk.py:1"),
        ("grandTotal is off", "cart.py:2"),
        ("It's odd: it says “All is well here”", "talk.py:1"),
        ('File "src/app/broken.py", line 1\nSyntaxError', "broken.py:1"),
        ("Why is it mauve?", "view.js:1"),
        ("test_halving fails", "one.py:1"),
        ("~/me/src/app/talk.py in a()\n----> 2 boom", "talk.py:1"),
    ],
)
def test_each_kind_of_clue_leads_to_its_code(code, report, first):
    assert places(report, code)[0] == first


def test_what_a_named_function_calls_is_a_lead_too(code):
    assert places("outer() is off", code) == ["one.py:1", "two.py:4"]


def test_a_pasted_line_leads_to_its_place(code):
    leads = find_leads("Look:\n    return inner_step(x)", code)
    assert ("src/app/one.py", "its code is in the report") in [(x.path, x.why) for x in leads]


def test_a_lead_is_explained_by_the_report_and_never_by_its_size(project):
    long = "def long():\n    'Weighs a parcel.'\n" + "    step()\n" * 200
    root = project({"app/a.py": "def parcel_weight():\n    pass\n", "app/b.py": long})
    leads = find_leads("The parcel weight is wrong", CodeMap(Sandbox(root)))
    assert len(leads) == 2 and all("shares" in lead.why for lead in leads)


def test_a_frame_of_another_version_leads_to_its_function(project):
    root = project({"app/a.py": "def first():\n    pass\n\n\ndef second():\n    pass\n"})
    assert places('File "/x/app/a.py", line 2, in second', CodeMap(Sandbox(root)))[0] == "a.py:5"


def test_tests_examples_and_vendored_code_are_no_leads(project):
    paths = ["tests/a.py", "examples/b.py", "app/_vendor/c.py", "app/d.py"]
    root = project(dict.fromkeys(paths, "def brew_tea():\n    pass\n"))
    assert places("brew_tea", CodeMap(Sandbox(root))) == ["d.py:1"]


def test_a_frame_in_another_package_is_no_clue(code):
    assert places('File "/usr/lib/other/talk.py", line 2', code) == []


@pytest.mark.parametrize("report", ["big.py:152", "The zeppelin is lost"])
def test_a_long_function_is_cut_around_the_clue(project, report):
    body = "def big():\n" + "    x = 1\n" * 150 + "    zeppelin = 0\n" + "    x = 2\n" * 150
    [lead] = find_leads(report, CodeMap(Sandbox(project({"big.py": body}))))
    assert len(lead.lines) == MOST_LINES and (152, "    zeppelin = 0") in lead.numbered()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_numbers_are_an_editors_however_the_file_was_saved(project, encoding):
    text = "# The café is naïve\r\n\x0c\r\ndef brew_tea():\r\n    return 1\r\n"
    [lead] = find_leads("brew_tea", CodeMap(Sandbox(project({"a.py": text.encode(encoding)}))))
    assert lead.numbered() == [(3, "def brew_tea():"), (4, "    return 1")]


def test_any_report_gives_a_few_true_excerpts(code):
    bits = [
        'File "',
        "one.py",
        '", line ',
        "9" * 5000,
        "2",
        ":",
        "'",
        "`",
        "outer(",
        "\\",
        "\0",
        " ",
    ]
    for seed in range(100):
        rng = random.Random(seed)
        leads = find_leads("".join(rng.choices(bits, k=20)), code)
        assert len(leads) <= 5
        for lead in leads:
            assert all(FILES[lead.path].split("\n")[n - 1] == line for n, line in lead.numbered())


def test_retrieval_finds_code_that_shares_no_word_with_the_report():
    sandbox, report = Sandbox(material("sample_project")), "Postage seems expensive"
    assert find_leads(report, CodeMap(sandbox)) == []
    found, notes = suspects.suspects(report, CodeMap(sandbox))
    assert notes == [] and "stockroom/shipping.py" in [each.piece.path for each in found[:5]]
