"""Lesson 00: a whole agent on one page. It stands alone, and no other stage uses it.

python -m my_agent.one_page "What is wrong" --project FOLDER --tests FILE
"""

import ast
import re

from lessonkit.course.borrowed.folder import start
from lessonkit.course.borrowed.terminal import say

RULES = """You fix a bug in a Python project. In each reply, do one of these two things.
To read a file, reply with only its path.
To change a function that you have read, reply with the whole new function in a code block.
Explain nothing."""
PASSED = "The tests pass."


def named_files(reply, paths):
    """The paths that a reply names, in full or by the file's name alone."""
    words = re.findall(r"[\w/.-]+\.py", reply)
    return [path for path in paths if path in words or path.split("/")[-1] in words]


def first_few(failures):
    """The first three failures, and a line that counts the others."""
    if len(failures) <= 3:
        return failures
    return [*failures[:3], f"... and {len(failures) - 3} more."]


def read(project, path):
    """A file's text, as the model will see it: with any passwords hidden."""
    return f"Here is {path}:\n```python\n{project.load(path)}```"


def functions(code):
    """A dictionary from each function's name to its text."""
    nodes = [node for node in ast.parse(code).body if isinstance(node, ast.FunctionDef)]
    return {node.name: ast.get_source_segment(code, node) for node in nodes}


def edit(project, path, code):
    """Replace the file's functions with those of the same name in `code`. True if it changed."""
    before = after = project.load(path)
    old = functions(before)
    for name, new in functions(code).items():
        if name in old:
            after = after.replace(old[name], new, 1)
    project.save(path, after)
    return after != before


def test(project):
    """PASSED, or else what went wrong."""
    results = project.run_tests()
    if results.passed and not results.failed:
        return PASSED
    failures = [f"{name}: {results.tests[name].message}" for name in results.failed]
    return "\n".join([f"Test results: {results.summary()}.", *first_few(failures)])


def act(project, reply, seen):
    """Do what a reply asks for, and return the result. `seen` holds the files that were read."""
    blocks = re.findall(r"```\w*\n(.*?)```", reply, re.DOTALL)
    code = "\n".join(block for block in blocks if "def " in block)
    try:
        changed = [path for path in sorted(seen - project.tests) if edit(project, path, code)]
    except SyntaxError as error:
        return f"That is not valid Python: {error.msg}."
    if changed:
        return test(project)
    named = named_files(reply, project.files)
    seen.update(named)
    texts = [read(project, path) for path in named]
    return "\n\n".join(texts) or f"Nothing has changed.\n{RULES}\nFiles: {project.files}"


def agent(project, model, task, max_steps=6):
    """Ask the model and act on its reply, until the tests pass. Returns whether they do."""
    result, seen = test(project), set()
    opening = f"{task}\n{result}\nFiles: {project.files}\nWhich file do you want to read?"
    messages = [{"role": "system", "content": RULES}, {"role": "user", "content": opening}]
    for step in range(1, max_steps + 1):
        if result == PASSED:
            break
        response = model.client.chat.completions.create(
            model=model.name, messages=messages, temperature=0, max_tokens=500
        )
        reply = response.choices[0].message.content or "(no reply)"
        say(f"--- Step {step}. The model writes:\n{reply}")
        result = act(project, reply, seen)
        say(f"--- It gets back:\n{result}\n")
        messages.append({"role": "assistant", "content": reply})
        messages.append({"role": "user", "content": result})
    return result == PASSED


if __name__ == "__main__":
    start(agent)
