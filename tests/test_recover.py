"""A call is recovered in any notation, and an answer that looks like one stays an answer."""

import json
import random

import pytest

from lessonkit.model.recover import recover
from lessonkit.model.reply import BROKEN, EMPTY, Call

TOOLS = {
    "read_file": {"path": {"type": "string"}, "start_line": {"type": "integer"}},
    "write_file": {"path": {"type": "string"}, "content": {"type": "string"}},
    "list_files": {"directory": {"type": "string"}},
}
ARGS = '{"path": "a.py"}'
A = f'{{"name": "read_file", "arguments": {ARGS}}}'
B = A.replace("a.py", "b.py")


@pytest.mark.parametrize(
    "text",
    [
        A,
        f"`{A}`",
        f"<tool_call>{A}</tool_call>",
        f"<tool_call>{A}",
        f"{A}\n</tool_call>",
        f"<tool_call>{A[:-1]}</tool_call>",
        f"<tool_call>[{A[:-1]}]</tool_call>",
        f"<tool_call>[{A}</tool_call>",
        f"<tool_call>{A}}}</tool_call>",
        f"<tool_call>{{{A}}}</tool_call>",
        f"<tool_call>\n```json\n{A}\n```\n</tool_call>",
        f"<|tool_call|>[{A}]<|/tool_call|>",
        f"<|python_tag|>{A}<|eom_id|>",
        f"[TOOL_CALLS] [{A}]",
        f"[TOOL_REQUEST]{A}[END_TOOL_REQUEST]",
        f"<function_call>{A}</function_call>",
        f"I'll look: {A}",
        f"Sure.\n```json\n{A}\n```\nThat will show us the code.",
        f"<think>Or {B}?</think>{A}",
        f"Or {B}?\n</think>\n{A}",
        f"<tool_call>{A}</tool_call>\n<tool_response>made up</tool_response>\n{B}",
        f'{{"type": "function", "function": {A}}}',
        f'{{"tool_calls": [{{"id": "1", "function": {A}}}]}}',
        f'{{"tool": "read_file", "args": {ARGS}}}',
        f'{{"arguments": {ARGS}, "name": "functions.read_file"}}',
        f'{{"name": "read_file", "arguments": {json.dumps(ARGS)}}}',
        f'{{"read_file": {ARGS}}}',
        '{"name": "read_file", "path": "a.py"}',
        "{'name': 'read_file', 'arguments': {'path': 'a.py',},}",
        f"[TOOL_CALLS]read_file[CALL_ID]a1b2[ARGS]{ARGS}",
        f"[TOOL_CALLS]read_file{ARGS}",
        f"<function=read_file>{ARGS}</function>",
        f"Thought: look.\nAction: read_file\nAction Input: {ARGS}",
        f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file\n```json\n{ARGS}\n```",
        "<function=read_file>\n<parameter=path>\na.py\n</function>",
        '<invoke name="read_file"><parameter name="path">a.py</parameter></invoke>',
        "<tool_call>read_file<arg_key>path</arg_key><arg_value>a.py</arg_value></tool_call>",
        "<tool_call><name>read_file</name><arguments>" + ARGS + "</arguments></tool_call>",
        "<read_file>\n<path>a.py</path>\n</read_file>",
        "read_file('a.py')",
        'Let me see.\n```tool_code\nprint(read_file(path="a.py"))\n```',
        'Let me see.\n```python\nread_file(path="a.py")\n```',
        '<|tool_call_start|>[read_file(path="a.py")]<|tool_call_end|>',
    ],
)
def test_one_call(text):
    reply = recover(text, TOOLS)
    assert (reply.calls, reply.problem) == ([Call("read_file", {"path": "a.py"})], None)


@pytest.mark.parametrize(
    "text",
    [
        f"{A}{B}",
        f"{A}; {B}",
        f"First:\n```json\n{A}\n```\nThen:\n```json\n{B}\n```",
        f"<tool_call>{A}<tool_call>{B}</tool_call>",
        f'<tool_call>[{A}, {B}, {{"name": "read_file", "argu',
        '[read_file(path="a.py"), read_file(path="b.py")]',
    ],
)
def test_two_calls(text):
    assert [call.arguments["path"] for call in recover(text, TOOLS).calls] == ["a.py", "b.py"]


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Ada", "age": 36}',
        '{"name": "model", "parameters": {"layers": 3}}',
        '{"name": "read_file", "description": "Reads.", "parameters": {"type": "object"}}',
        f"Send {A} to the server, and it answers.",
        f"A call looks like this:\n```json\n{A}\n```",
        'The loader calls read_file("a.py")',
        'Use `read_file(path="a.py")` for that.',
        "read_file(path) opens a file.",
        'It does:\n```python\nsetup()\nread_file("a.py")\n```',
        'It does:\n```python\nread_file("a.py")\ncleanup()\n```',
        'print("hello")',
        "Qwen wraps calls in <tool_call> tags.",
        "Both `<think>` and `</think>` are tags.",
        "The <think> tag opens a thought.",
        "[1, 2, 3]",
    ],
)
def test_an_answer_stays_an_answer(text):
    reply = recover(text, TOOLS)
    assert (reply.text, reply.calls, reply.problem) == (text, [], None)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("  ", EMPTY),
        (f"<think>{A}", EMPTY),
        ("<tool_call>[]</tool_call>", EMPTY),
        ("<tool_call>", BROKEN),
        ("<tool_call>{name: nonsense}</tool_call>", BROKEN),
        (A[:-6], BROKEN),
        ('{"name": "read_file", "arguments": {"path": a.py}}', BROKEN),
        (f"Let me look.\n```json\n{A[:-6]}", BROKEN),
        ('read_file(path="a.', BROKEN),
        ("<function=read_file><parameter=path>a.", BROKEN),
        ('<tool_call>{"name": "read_file", "arguments": {"path": "a", "start_line": 1', BROKEN),
    ],
)
def test_nothing_usable(text, problem):
    reply = recover(text, TOOLS)
    assert (reply.calls, reply.problem) == ([], problem)


def test_an_unknown_tool_is_still_a_call():
    assert recover(A.replace("read_file", "cat"), TOOLS).calls == [Call("cat", {"path": "a.py"})]


def test_without_tools_nothing_is_a_call():
    assert recover(A, {}).text == A


def test_xml_values_take_their_schemas_type():
    text = "<function=read_file><parameter=path>12</parameter><parameter=start_line>3</parameter>"
    assert recover(text + "</function>", TOOLS).calls[0].arguments == {
        "path": "12",
        "start_line": 3,
    }


BITS = [*"{}[]()\"'\\`,:\n <>=é", "<think>", "</think>", "<tool_call>", "</tool_call>", "```", A]
BITS += ["read_file", "<function=read_file>", "<tool_response>", "NaN", "\\ud800", "1e999", "\0"]
NOTATIONS = [
    lambda name, args: json.dumps({"name": name, "arguments": args}),
    lambda name, args: f"<tool_call>[{json.dumps({'name': name, 'arguments': args})}]</tool_call>",
    lambda name, args: f"[TOOL_CALLS]{name}[ARGS]{json.dumps(args)}",
    lambda name, args: f"[{name}(path={args['path']!r}, content={args['content']!r})]",
]


def noise(rng):
    return "".join(rng.choices(BITS, k=rng.randrange(25)))


def test_any_argument_survives_any_notation():
    rng = random.Random(1)
    for _ in range(400):
        arguments = {"path": "a.py", "content": noise(rng)}
        text = rng.choice(NOTATIONS)("write_file", arguments)
        assert recover(text, TOOLS).calls == [Call("write_file", arguments)], text


def test_a_cut_never_runs_a_call_with_less_than_was_meant():
    arguments = {"path": "a.py", "content": "x = {'k': [1]}\nprint(\"}\")\n"}
    for text in (notation("write_file", arguments) for notation in NOTATIONS):
        for cut in range(len(text)):
            assert recover(text[:cut], TOOLS).calls in ([], [Call("write_file", arguments)])


def test_noise_gives_text_calls_or_a_problem():
    rng = random.Random(2)
    for _ in range(1500):
        reply = recover(noise(rng), TOOLS)
        assert reply.text or reply.calls or reply.problem
        json.dumps([c.arguments for c in reply.calls], allow_nan=False, ensure_ascii=False).encode()
