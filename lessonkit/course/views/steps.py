"""A run's steps as HTML, and the whole run as plain text."""

import json

from lessonkit.agent.run import Run, Step, ToolUse
from lessonkit.course.views.text import block, clip, escape
from lessonkit.model.reply import Message

ROLES = ("system", "user", "assistant", "tool")
RESULT_LINES = 3


def label(text: str, note: str = "") -> str:
    """Only for our own words. Anybody else's go into `pre` or `code`, which MathJax skips."""
    return f'<div class="lk-label">{text} <span class="lk-note">{note}</span></div>'


def step_html(step: Step, earlier: Step | None) -> str:
    before = earlier.sent if earlier else []
    sent = label("Sent to the model", "click a message to fold or unfold it")
    for place, message in enumerate(step.sent):
        sent += message_html(message, new=before[place : place + 1] != [message])
    came = label("Raw reply", "cut off at the token limit" * (step.finish == "length"))
    came += block(step.raw, "assistant")
    for use in step.calls:
        came += label("Call", "as lessonkit understood it") + block(str(use), "assistant")
        came += label("Result", status(use))
        came += "" if use.result is None else block(use.result, "tool" if use.ok else "bad")
    if step.feedback:
        came += label("Sent back", "the reply was not accepted") + block(step.feedback, "bad")
    return f'<div class="lk-columns"><div>{sent}</div><div>{came}</div></div>'


def message_html(message: Message, new: bool) -> str:
    role, content = str(message.get("role")), message.get("content") or ""
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    rest = {key: value for key, value in message.items() if key not in ("role", "content")}
    fields = json.dumps(rest, ensure_ascii=False) if rest else ""
    kind = role if role in ROLES else "other"
    note = f"{len(text or fields):,} characters{', new' * new}"
    preview = escape(clip(" ".join((text or fields)[:200].split()), 80))
    body = (block(text, kind) if text else "") + (block(fields) if fields else "")
    return (
        f"<details{' open' * (new and kind != 'system')}><summary><b>{kind}</b> "
        f'<span class="lk-note">{note}</span> <code>{preview}</code></summary>{body}</details>'
    )


def context_html(step: Step) -> str:
    if not (step.prompt_tokens and step.context_tokens):
        return '<div class="lk-meter lk-note">The server gave no token counts.</div>'
    used = step.prompt_tokens + step.completion_tokens
    share = min(used / step.context_tokens, 1)
    fill = f'<div class="{"full" * (share > 0.8)}" style="width: {share:.1%}"></div>'
    count = f"{used:,} of {step.context_tokens:,} tokens"
    return f'<div class="lk-meter">Context <div class="lk-bar">{fill}</div> {count}</div>'


def ending_html(run: Run) -> str:
    if run.stop == "running":
        return ""
    ending = label("Answer") + block(run.answer, "assistant") if run.answer else ""
    ending += label("Stopped:", f"<code>{escape(run.stop)}</code>")
    return ending + (block(run.error, "bad") if run.error else "")


def status(use: ToolUse) -> str:
    if use.result is None:
        return "may have run" if use.started else "not run"
    return "refused" if use.approved is False else "ok" if use.ok else "failed"


def plain(run: Run) -> str:
    """No tokens, times or ids: nbval compares this."""
    rows = [f"Model: {run.model}", f"Task: {brief(run.task)}", *step_lines(run)]
    if run.answer:
        rows.append(f"Answer: {run.answer}")
    if run.stop != "running":
        rows.append(f"Stopped: {run.stop}" + (f"\n{run.error}" if run.error else ""))
    return "\n".join(rows)


def step_lines(run: Run) -> list[str]:
    rows = []
    for number, step in enumerate(run.steps, 1):
        for use in step.calls:
            rows.append(f"Step {number}: {clip(str(use))} [{status(use)}]")
            lines = [line for line in (use.result or "").splitlines() if line.strip()]
            rows += [f"    {clip(line)}" for line in lines[:RESULT_LINES]]
            if len(lines) > RESULT_LINES:
                rows.append(f"    … and {len(lines) - RESULT_LINES} more")
        if step.feedback:
            rows.append(f"Step {number}: {brief(step.raw) or '(nothing)'} [sent back]")
            rows.append(f"    {brief(step.feedback)}")
    return rows


def brief(text: str) -> str:
    return clip(" ".join(text.split()), 160)
