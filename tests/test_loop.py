"""The loop, its record and its budget."""

import json
import random
from pathlib import Path

import pytest
from scripted import DONE, assert_valid, call, chunks, fail, piece, say

from lessonkit import Agent, LessonkitError, Run, tool
from lessonkit.agent.budget import estimate, fit
from lessonkit.agent.run import Step, ToolUse


@tool
def page(number: int) -> str:
    """Read a page."""
    return f"page {number}: " + "some words " * 250


@tool(changes=True)
def erase() -> str:
    """Erase it all."""
    return "erased"


def run(endpoint, *replies, **options):
    endpoint.play(*replies)
    return Agent(endpoint.model(), [page, erase], **options).run("The task.")


@pytest.mark.parametrize(
    "reply",
    [say(""), say("<think>Hm.</think>"), call("nope"), call("page", n=1)]
    + [chunks(piece("page", '{"numb'), finish="length"), fail(500, "error parsing tool call")]
    + [fail(500, "Model emitted a malformed tool call")],
)
def test_an_unusable_reply_is_answered_and_the_run_goes_on(endpoint, reply):
    result = run(endpoint, reply, call("page", number="2"))
    assert (result.stop, result.answer) == ("answered", DONE)
    assert result.calls[-1].result.startswith("page 2")
    assert len(endpoint.requests[1]["messages"]) == len(endpoint.requests[0]["messages"]) + 2


@pytest.mark.parametrize(("cycle", "requests"), [(1, 4), (2, 5), (3, 6), (5, 8)])
def test_going_in_circles_is_stuck(endpoint, cycle, requests):
    result = run(endpoint, *(call("page", number=n % cycle) for n in range(30)), max_steps=30)
    assert (result.stop, len(endpoint.requests)) == ("stuck", requests)
    last = endpoint.requests[-1]["messages"][-1]["content"]
    assert "some words" in last and "made this call before" in last


def test_the_other_stops(endpoint):
    assert (
        run(endpoint, *(call("page", number=n) for n in range(3)), max_steps=2).stop == "step_limit"
    )
    assert run(endpoint, time_limit=0).stop == "time_limit"
    assert run(endpoint, say("Half an ans", finish="length")).stop == "reply_limit"
    assert (
        run(endpoint, lambda request: fail(400, "context length exceeded")).stop == "context_full"
    )
    failed = run(endpoint, call("page", number=1), fail(400, "Oops"))
    assert (failed.stop, len(failed.calls)) == ("error", 1) and "Oops" in failed.error


def test_ctrl_c_keeps_a_valid_record(endpoint):
    @tool
    def slow() -> str:
        """Never finishes."""
        raise KeyboardInterrupt

    endpoint.play(call("page", number=1), call("slow"))
    result = Agent(endpoint.model(), [page, slow]).run("The task.")
    assert (result.stop, [use.ok for use in result.calls]) == ("interrupted", [True, False])
    assert_valid(result.messages())


@pytest.mark.parametrize(
    ("approve", "ran"), [(None, False), (lambda use: False, False), (bool, True)]
)
def test_a_change_needs_approval(endpoint, approve, ran):
    assert (run(endpoint, call("erase"), approve=approve).calls[0].result == "erased") == ran


def test_an_objection_goes_back_to_the_model(endpoint):
    result = run(endpoint, say("Guess."), check=lambda text, run: None if text == DONE else "No.")
    assert result.answer == DONE and endpoint.requests[1]["messages"][-1]["content"] == "No."


def test_a_result_edited_in_a_pause_is_what_the_model_sees(endpoint):
    endpoint.play(call("page", number=1))
    agent = Agent(endpoint.model(), [page])
    for event in agent.play(agent.start("The task.")):
        if isinstance(event, ToolUse) and event.result:
            event.result = "edited"
    assert endpoint.requests[1]["messages"][-1]["content"] == "edited"


@pytest.mark.parametrize("window", [2500, 4000, 9000])
def test_the_run_goes_on_after_an_overflow(endpoint, window):
    calls = iter([call("page", number=n) for n in range(6)])
    full = fail(400, "exceeds the available context size")
    result = run(
        endpoint,
        lambda r: full if len(json.dumps(r["messages"])) > window else next(calls, say(DONE)),
    )
    last = json.dumps(endpoint.requests[-1])
    assert result.answer == DONE and "The task." in last and "page 5" in last


def test_a_server_that_states_no_window_is_never_sent_over_4096_tokens(endpoint):
    run(endpoint, *(call("page", number=n) for n in range(12)), max_steps=20)
    assert (
        max(estimate([r["messages"], r["tools"]]) + r["max_tokens"] for r in endpoint.requests)
        <= 4096
    )


def test_the_budget_keeps_the_task_the_newest_result_and_a_valid_history():
    rng = random.Random(3)
    for _ in range(150):
        turn = [{"role": "user", "content": "old " * 90}, {"role": "assistant", "content": "ok"}]
        record = Run(task="The task.", system="Rules.", history=turn * rng.randrange(4))
        for n in range(rng.randint(1, 9)):
            uses = [
                ToolUse(
                    id=f"{n:08}{k}",
                    name="f",
                    arguments={"n": n},
                    result=f"r{n}." + "x" * rng.randrange(6000),
                )
                for k in range(rng.randint(1, 2))
            ]
            record.steps += [Step(calls=uses), Step(feedback="Again.")][: rng.randint(1, 2)]
        messages, tokens = record.messages(), rng.randint(800, 5000)
        fitted = fit(messages, tokens, task=1 + len(record.history))
        assert_valid(fitted)
        assert estimate(fitted) <= tokens and messages == record.messages()
        assert fitted[0] == messages[0] and {"role": "user", "content": "The task."} in fitted
        assert any(message["content"].startswith(f"r{n}.") for message in fitted)


def test_a_saved_run_comes_back_whole(endpoint, tmp_path):
    result = run(endpoint, call("page", number=1))
    result.save(tmp_path / "run.json")
    assert Run.load(tmp_path / "run.json") == result


def test_a_run_saved_in_format_1_opens():
    saved = Run.load(Path(__file__).parent / "stored" / "run-1.json")
    assert (saved.answer, saved.calls[0].result, saved.steps[1].prompt_tokens) == (
        "Two.",
        "x = 2\n",
        61,
    )


@pytest.mark.parametrize(("text", "said"), [("{", "not a saved run"), ('{"version": 2}', "newer")])
def test_what_is_no_saved_run(tmp_path, text, said):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(LessonkitError, match=said):
        Run.load(tmp_path / "run.json")
