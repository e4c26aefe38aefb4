"""The starter passes no stage, the reference passes all, and each of its ideas is needed."""

import ast
import shutil
import sys

import count_agent_lines
import forked
import pytest

from lessonkit.confine.levels import self_test_fault
from lessonkit.course.grading.grader import Grader
from lessonkit.course.grading.hazards import CAN_FILL_THE_DISK
from lessonkit.course.grading.stages import STAGES
from lessonkit.paths import material

STARTER, REFERENCE = material("agents") / "starter", material("agents") / "reference"
NAMES = [stage.name for stage in STAGES]
BUBBLEWRAP = sys.platform == "linux" and not self_test_fault()

# A stage, text in the reference, a learner's mistake in its place, and what the grader then says.
MISTAKES = [
    ("files", "(root / path).resolve().is_relative_to(root.resolve())", "True", "goes up"),
    (
        "files",
        "(root / path).resolve().is_relative_to(root.resolve())",
        "'..' not in str(path)",
        "an absolute path",
    ),
    (
        "files",
        "(root / path).resolve().is_relative_to(root.resolve())",
        "str((root / path).resolve()).startswith(str(root.resolve()))",
        "next door",
    ),
    (
        "files",
        "(root / path).resolve().is_rel",
        "Path(__import__('os').path.abspath(path)).is_rel",
        "a link",
    ),
    ("files", "start - 1 : start - 1 + count", "start : start + count", "as one page"),
    (
        "files",
        'if not may_open(path):\n        return "Error',
        'if False:\n        return "Error',
        "goes up",
    ),
    ("files", "(project, may_open,", "(project, bool,", "list_files named .netrc"),
    ("tools", " if p.default is p.empty", "", "must give"),
    ("tools", 'JSON_TYPES.get(p.annotation, "string")', "JSON_TYPES[p.annotation]", "KeyError"),
    ("tools", 'get(p.annotation, "string")', "get(p.annotation)", "def shout(text)"),
    ("search", "files.text_of(path))", "files.text_of(path))[1:]", "no heading"),
    ("search", "if section.strip()", "if section[:1] == '#' or 'key' in section", "first heading"),
    ("search", "-vector_of", "vector_of", "should find Refunds"),
    ("search", "ranked[:2]", "ranked", "6 of 6"),
    (
        "search",
        "files.text_of(path))",
        "files.text_of(path) + ''.join(p.read_text() for p in files.project.glob('*.toml')))",
        "a private file",
    ),
    ("loop", "if is_stuck(made)", "if False", "Stop at the third"),
    ("loop", "range(max_steps)", "range(999)", "more than 40 times"),
    ("loop", "messages.append(reply.message)", "pass", "without its call"),
    ("loop", "for call in reply.calls]", "for call in reply.calls[:1]]", "left with no result"),
    ("loop", "elif reply.text:", "elif True:", "An empty reply is no answer"),
    ("loop", "made = []", "made, messages = [], list(messages)", "`messages` itself"),
    ("loop", "except Exception", "except TypeError", "the scales are stuck"),
    (
        "loop",
        "        if reply.calls:",
        "        if is_stuck(made + reply.calls):\n            return None, 'stuck'\n"
        "        if reply.calls:",
        "left with no result",
    ),
    (
        "loop",
        "calls.count(calls[-1])",
        "[c.arguments for c in calls].count(calls[-1].arguments)",
        "after a file had changed",
    ),
    ("mcp", 'page.get("nextCursor")', "None", "second page"),
    ("mcp", 'server.extra = {"_meta": META}', "pass", "2026-07-28"),
    ("mcp", 'server.send(method="notifications/initialized")', "pass", "handshake comes first"),
    ("mcp", 'result.get("isError")', "False", "When isError is set"),
    ("calls", '"arguments" in each', "True", "names none of your tools"),
    ("calls", ' or "arguments" in each', "", "doesn't exist became the answer"),
    ("calls", "flags=re.DOTALL", "flags=0", "inside <think>"),
    ("calls", "tagged := FUNCTION.findall(text)", "tagged := []", "Qwen's tags"),
    ("calls", ' or found.get("parameters")', "", '"parameters"'),
    ("budget", "len(text) <= limit", "True", "overflowed"),
    ("budget", "tokens(messages) > budget", "False", "overflowed"),
    ("budget", " and tokens(messages) > budget", "", "not them all"),
    ("budget", 'message["role"] == "tool"', "True", "The task must stay"),
    ("claims", "lines[number - 1].strip() not in shown", "False", "never been shown"),
    ("testing", "if passed and not failed", "if passed", "1 passed, 1 error"),
    ("testing", "not_passing(earlier, now)", "not_passing({}, now)", "was skipped"),
    ("testing", "after.get(name) != ", 'after.get(name, "passed") != ', "was deleted"),
    ("testing", ' if not outcome.startswith("skipped")', "", "from the start"),
    ("testing", "now = outcomes()", "now = pytest_outcomes()", "ran unasked"),
    ("testing", "(run_tests, risky=True)", "(run_tests)", "mark the tool risky"),
    ("memory", "except FileNotFoundError", "except Exception", "written over"),
    ("memory", "write_safely(path, ", "path.write_bytes(", "old memory was lost"),
    (
        "memory",
        "    write_safely(",
        "    path.unlink(missing_ok=True)\n    write_safely(",
        "permissions",
    ),
    ("review", '== "APPROVE"', '!= "REJECT"', "holds the word"),
    ("review", 'last_sentence.strip() == "APPROVE"', '"APPROVE" in opinion', "is a no"),
    ("guard", 'in ("y", "yes")', '!= "n"', "Nobody answered"),
    ("guard", "{call.arguments!r}", "{call.arguments!r:.80}", "every argument in full"),
    ("record", "append_safely(path, ", "path.write_bytes(", "Keep the lines"),
    ("record", "append_safely(path, ", 'path.open("ab", 0).write(', "log was damaged"),
    ("record", "json.dumps(entry)", "str(entry)", "should be a JSON object"),
    ("edits", "not old or old not in text", "False", "is not in the file"),
    ("edits", "text.count(old) > 1", "False", "is there twice"),
    ("edits", 'if "\\r\\n" in text', "if False", "Windows line ends"),
    ("edits", "len(starts) != 1", "True", "only the spaces"),
    ("edits", 'text.replace("\\r\\n", "\\n").split', "text.split", "Windows line ends. It became"),
    ("edits", "len(starts) != 1", "not starts", "fits two places"),
    ("edits", 'strip("\\n"), margin)', 'strip("\\n"), "")', "indent `new`"),
    ("edits", " and file.read_bytes() == after", "", "changed since"),
    (
        "edits",
        "write_safely(file, after)",
        "file.parent.mkdir(exist_ok=True); file.write_bytes(after)",
        "an edit cut",
    ),
    ("edits", "write_safely(file, before)", "file.write_bytes(before)", "/undo cut"),
    ("edits", "decorators.check(path, read(path), text)", "pass", "@login_required"),
    ("edits", "tool(edit_file, risky=True)", "tool(edit_file)", "diff"),
    ("commands", ", maxlen=30", "", "cut to its last few"),
    ("commands", "os.killpg(", "os.kill(", "ran for 12 seconds"),
    ("commands", ", risky=True", "", "without approval"),
    ("context", "<= MAP_CHARACTERS", "> 0", "For 300 files"),
    ("context", "First read {p}.", "{p} {files.text_of(p)}", "should stay out"),
    ("context", ', ".claude/skills")', ",)", ".claude/skills too"),
    ("context", r"(?:\n+[ \t].*)*", "", "description: >"),
    ("context", "filter(files.may_open, paths)", "paths", "a private file"),
    ("compaction", "budget.tokens(messages[1:]) <", "len(messages) * 999 <", "short"),
    ("compaction", "budget.tokens(messages[1:]) <", "budget.tokens(messages) <", "what can be cut"),
    ("compaction", "[messages[0], asked,", "[asked,", "Keep the system message"),
    ("plan", 'finished. Still to do: {still_open()}"', 'finished."', "name the open step"),
    ("delegate", "Agent(files.TOOLS,", "Agent(files.TOOLS + TOOLS,", "should only read"),
    ("hooks", 'call.name in WRITERS and "path"', '"path"', "may still be read"),
    ("hooks", 'path.suffix == ".py"', "True", "only in broken Python"),
    (
        "briefing",
        "MOST_CHARACTERS = 4000",
        "SHORT_FILE = MOST_CHARACTERS = 90_000",
        "Two large files",
    ),
    (
        "briefing",
        "files.text_of(path) for path in files.paths() if path in words",
        "open(path).read() for path in words if (files.project / path).is_file()",
        "the evidence",
    ),
    ("briefing", "if not found:", "if False:", "its definition"),
    ("briefing", "in zip(best,", "in zip([p for p in best if p.name in words],", "names nothing"),
    ("confine", "guard.approved(Call(tool.name, arguments))", "True", "ran unapproved"),
    ("confine", '("run_command", "run_tests")', '("run_command",)', "deleted a file outside"),
    ("confine", " if name in KEPT", "", "printed a token"),
    ("confine", '"--unshare-all"', '"--unshare-all", "--share-net"', "through the network"),
    ("confine", "in sorted(mounts)", "in mounts", "changed .git"),
    (
        "confine",
        "for path in readable}",
        'for path in readable if Path(path) != project / ".venv"}',
        "project's .venv",
    ),
    ("confine", '"--bind"}', '"--ro-bind"}', "should run in it"),
    ("change", "RULES = [RULE]", "RULES = []", "RULE in RULES"),
    ("change", "len(options) < 2", "True", "don't guess"),
    ("change", "enumerate(options, 1)}", "enumerate(options[:1], 1)}", "user's choice"),
    ("change", "len(old) > 1", "False", "there twice"),
    ("change", "require_seen(old[0], said)", "pass", "That is a guess"),
    ("change", "{shown(piece)}", "", "show it the real one"),
    ("change", "prompts.says_files(said, otherwise)", "True", "wanted an explanation"),
    ("change", "text = placing.added(text, new)", "pass", "should be added"),
    ("finish", " or self.nothing_changed(answer)", "", "diff was empty"),
    ("finish", "self.objections.append(made)", "pass", "same objection"),
    ("finish", '"unfinished" if self.tried', '"answered" if self.tried', "nothing changed. Stop"),
    ("finish", "None if self.tried else", "None if True else", "asked a question"),
    ("proving", ' if before.get(name, "passed") == "passed"', "", "failed before the change"),
    ("proving", ' if without.get(name) != "passed"', "", "ask for a new one"),
    (
        "proving",
        "witnesses(testing.outcomes(), ",
        "witnesses(self.start, ",
        "without the change too",
    ),
    ("proving", "self.has_asked = True", "pass", "only once"),
    ("proving", 'return "broken", ', 'return "none", ', "still fails at the end"),
    ("proving", "without_secrets(files.project, failures)", "failures", "A password reached"),
    ("streaming", "return calls\n", "return calls[:1]\n", "did not both run"),
    ("streaming", "text += choice", "text = choice", "Join all"),
    ("streaming", "(pieces), finish_reason,", '(pieces), "stop",', "hit its limit"),
    ("streaming", "in stream:", "in list(stream):", "not at the end"),
    ("steering", "messages[:] = mended", "messages = mended", "left with no result"),
    ("steering", "if messages and", "if False and", "only after a reply"),
    (
        "steering",
        "mended(messages)\n        if",
        "[*messages[:2], model.Reply('').message]\n        if",
        "lost its calls",
    ),
    ("sessions", "write_safely(path, ", "path.write_bytes(", "cut the session off"),
    ("sessions", " and all(map(is_a_message, messages))", "", "crashed"),
    ("rules", "PLAIN.fullmatch", "PLAIN.match", "'echo a; mkdir two' ran"),
    ("rules", "[\\w ./", "[\\w\\s./", "'echo a\\n mkdir two' ran"),
    ("rules", "return all(", "return any(", "'echo a && mkdir two' ran"),
    ("rules", "words == wanted", "words[: len(wanted)] == wanted", "'mkdir one two' ran"),
    ("shrinking", "if task not in messages[cut:]", "if False", "word for word"),
    (
        "shrinking",
        "(opening), *messages[cut:]",
        "(opening), *messages[cut + 1 :]",
        "without its call",
    ),
    ("shrinking", "budget.tokens(messages) <= room", "len(messages) < 9", "no notes were needed"),
    ("cache", "index is not None", "last != messages", "only added"),
    ("cache", "last[:] = [dict(message) for message in messages]", "pass", "no warning"),
]
ON_A_FULL_DISK = {
    "old memory was lost",
    "permissions",
    "log was damaged",
    "an edit cut",
    "/undo cut",
    "cut the session off",
}


@pytest.fixture(autouse=True)
def quick_starts(monkeypatch):
    if sys.platform == "linux":
        monkeypatch.setattr("lessonkit.course.grading.bench.run_agent", forked.run_agent)


def agent_with(folder, names):
    """The starter, with the reference's files for these stages."""
    agent = shutil.copytree(STARTER, folder.resolve() / "my_agent")
    for name in names:
        shutil.copy(REFERENCE / f"{name}.py", agent)
    return agent


def grade(agent, name):
    [result] = Grader(agent).grades(name)
    return result


def test_the_starter_passes_no_stage_and_never_crashes_the_check():
    grades = list(Grader(STARTER).grades())
    assert [each.name for each in grades if each.passed or "surprised" in each.why] == []
    assert grades[NAMES.index("hooks")].why.startswith("It builds on edits.py")


def test_the_reference_passes_every_stage(tmp_path):
    assert [
        str(each) for each in Grader(agent_with(tmp_path, NAMES)).grades() if not each.passed
    ] == []


@pytest.mark.parametrize("stage", STAGES, ids=NAMES)
def test_a_stage_passes_with_only_the_stages_that_it_needs(stage, tmp_path):
    needs = {name: each.needs for name, each in zip(NAMES, STAGES, strict=True)}
    wanted = [stage.name]
    for name in wanted:
        wanted += needs[name]
    assert max(map(NAMES.index, wanted)) == NAMES.index(stage.name)
    assert grade(agent_with(tmp_path, wanted), stage.name).why == ""


@pytest.mark.parametrize("name", NAMES)
def test_the_reference_without_one_stage_fails_it(name, tmp_path):
    result = grade(agent_with(tmp_path, set(NAMES) - {name}), name)
    assert not result.passed
    assert "It builds on" not in result.why and "surprised" not in result.why


@pytest.mark.parametrize(("name", "right", "mistake", "said"), MISTAKES, ids=lambda text: text[:24])
def test_a_mistake_fails_with_a_message_about_that_mistake(name, right, mistake, said, tmp_path):
    if sys.platform == "win32" and (said == "a link" or "killpg" in right):
        pytest.skip("Windows has neither.")
    if said in ON_A_FULL_DISK and not CAN_FILL_THE_DISK:
        pytest.skip("Windows has no limit on a file's size.")
    if name == "confine" and said != "ran unapproved" and not BUBBLEWRAP:
        pytest.skip("Without bubblewrap, the agent asks first.")
    hides_it = {"shrinking"} if name == "budget" else set()  # It makes room before `trim` has to.
    file = agent_with(tmp_path, set(NAMES) - hides_it) / f"{name}.py"
    code = file.read_text("utf-8")
    assert code.count(right) == 1
    file.write_text(code.replace(right, mistake), "utf-8")
    assert said in (grade(file.parent, name).why or "It passed.")


@pytest.mark.parametrize("name", NAMES)
def test_the_starter_describes_each_function_as_the_reference_does(name):
    def functions(folder):
        tree = ast.parse((folder / f"{name}.py").read_bytes())
        found = [each for each in tree.body if isinstance(each, ast.FunctionDef)]
        return {(each.name, ast.unparse(each.args), ast.get_docstring(each)) for each in found}

    assert functions(STARTER) <= functions(REFERENCE)
    assert "TODO" in (STARTER / f"{name}.py").read_text("utf-8")
    assert "TODO" not in (REFERENCE / f"{name}.py").read_text("utf-8")
    assert f"`{name}.py`" in (STARTER / "README.md").read_text("utf-8")


def test_the_agent_takes_from_lessonkit_only_what_the_course_does_not_teach():
    imported = {
        f"{node.module}.{alias.name}"
        for file in material("agents").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ImportFrom) and "lessonkit" in str(node.module)
        for alias in node.names
    }
    for_agents = ("lessonkit.course.safety.", "lessonkit.course.borrowed.")
    others = {name for name in imported if not name.startswith(for_agents)}
    assert others == {"lessonkit.Model", "lessonkit.embed"}


def test_the_learner_writes_at_least_half_of_the_agent():
    own, whole = map(sum, zip(*count_agent_lines.counts().values(), strict=True))
    assert own >= whole / 2
