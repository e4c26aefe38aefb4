"""Turn any reply into text and calls.

Five rules do it, for every model. `marks.py` lists each model's marks.

1. Thinking is dropped, with any call in it, and so is a result or a turn that the model made up.
2. After a marker such as `<tool_call>`, what follows is a call; if it can't be read, it is broken.
3. With no marker, a call must name a real tool and end its line, outside other code.
4. Any other control token is dropped.
5. What is in code, in quotes or given as an example is only mentioned, and stays as it is.
"""

import re
from collections.abc import Callable

from lessonkit.model import marks, mentions, shapes
from lessonkit.model.marks import NAME
from lessonkit.model.mentions import bare, last_line
from lessonkit.model.reply import BROKEN, EMPTY, NO_TOOLS, Call, Reply
from lessonkit.model.shapes import Found, Tools

# Each place that we try may be read to the reply's end, so a long reply gets fewer tries.
MAX_WORK = 5_000_000
WORDS = re.compile(r" [a-z]+[ .,]|[.,)]")

Mark = re.Match[str]


def recover(raw: str, tools: Tools) -> Reply:
    """Split a reply's text into what it says and the calls that it makes."""
    return Reading(raw, tools).reply()


class Reading:
    """One pass over a reply, from mark to mark. `called` says that it has native calls too."""

    def __init__(self, raw: str, tools: Tools, called: bool = False) -> None:
        self.text, self.tools, self.called = raw.strip(), tools, called
        if re.fullmatch(r"`[^`\n]+`", self.text) and recover(self.text[1:-1], tools).calls:
            self.text = self.text[1:-1]
        self.at = 0
        self.said = ""
        self.calls: list[Call] = []
        self.problem: str | None = None
        self.marked = False  # A marker has announced calls.
        self.thought = False  # Some thinking was dropped.
        self.thinking = False  # The text ends in the middle of it.
        self.invented = False  # A result or a turn was dropped.
        for _ in range(MAX_WORK // (len(self.text) + 1) + 1):
            if not (found := ANY_MARK.search(self.text, self.at)):
                break
            self.follow(found.start())
        self.said += self.text[self.at :]

    def follow(self, start: int) -> None:
        """Apply the rule for the mark at `start`. If the rule declines it, the mark is text."""
        self.said += self.text[self.at : start]
        mark, rule = next((m, r) for p, r in RULES if (m := p.match(self.text, start)))
        self.at = max(mark.end(), start + 1)
        if not rule(self, mark):
            self.said += self.text[start : self.at]

    def reply(self) -> Reply:
        if self.calls:
            return Reply(_tidy(self.said), self.calls)
        if self.problem == NO_TOOLS:
            return Reply(self.said.strip(), problem=NO_TOOLS)
        if self.problem and not re.search(r"\[\s*\]\s*(</|$)", self.said[:40]):  # `[]`: no call.
            return Reply(self.text[:500], problem=BROKEN)
        said = _tidy(self.said) if self.marked else self.said.strip()
        return Reply(said, problem=None if said else EMPTY)

    # The rules. Each returns whether it took the mark.

    def inline_code(self, mark: Mark) -> bool:
        return False

    def thought_start(self, mark: Mark) -> bool:
        if self.mentioned() or (last_line(self.said) and WORDS.match(self.after)):
            return False
        self.skip_thought(marks.THOUGHT_END)
        return True

    def thought_end(self, mark: Mark) -> bool:
        """An end with no start: the chat template opened the thought, before the first word."""
        if self.mentioned() or re.search(marks.THOUGHT_START, self.said):
            return False
        if not self.thought:
            self.said, self.calls, self.marked, self.problem = "", [], False, None
        self.thought = True
        return True

    def header(self, mark: Mark) -> bool:
        if self.talked_about():
            return False
        recipient = re.search(f"to=({NAME})", mark[0])
        if re.search(r"to=assistant|\|>(?:user|functions)\b", mark[0]):
            self.drop_the_rest()
        elif recipient and not self.tools:
            self.problem, self.at = NO_TOOLS, len(self.text)
        elif recipient:
            self.marked, self.problem = True, BROKEN
            name = shapes.known_name(recipient[1], self.tools)
            self.take(mark, shapes.read_named(name, self.text, mark.end(), self.tools))
        elif "analysis" in mark[0]:
            self.skip_thought(f"(?={marks.PART_END})")
        elif self.said.strip():
            self.said = self.said.rstrip() + "\n"
        return True

    def result_start(self, mark: Mark) -> bool:
        if self.calls or self.called:
            self.drop_the_rest()
        return self.invented

    def user_turn(self, mark: Mark) -> bool:
        if not self.mentioned():
            self.drop_the_rest()
        return self.invented

    def call_start(self, mark: Mark) -> bool:
        if self.talked_about():
            return False
        if self.tools:
            self.marked, self.problem = True, BROKEN
        elif re.search("[|｜]|start_", mark[0]):  # A control token is never part of an answer.
            self.problem, self.at = NO_TOOLS, len(self.text)
        return self.problem is not None

    def control_token(self, mark: Mark) -> bool:
        return not self.mentioned()

    def json_call(self, mark: Mark) -> bool:
        found = shapes.read_json(self.text, mark.start(), self.tools) if self.tools else None
        if self.take(mark, found):
            return True
        named = re.compile(rf"\W+(?:name|tool)\W+({NAME})").match(self.text, mark.start())
        if named and named[1] in self.tools:
            span = shapes.bracketed(self.text, mark.start())
            self.suspect(not span or shapes.literal(span[0]) is None)
        return False

    def xml_call(self, mark: Mark) -> bool:
        """`<function=name>` is a marker in itself."""
        if not self.tools or mentions.in_quotes(self.said, self.after):
            return False
        name = shapes.known_name(mark[1], self.tools)
        self.problem = BROKEN
        return self.take(mark, shapes.read_named(name, self.text, mark.end(), self.tools), True)

    def element_call(self, mark: Mark) -> bool:
        return self.take(mark, self.read(mark, shapes.read_named))

    def named_call(self, mark: Mark) -> bool:
        found = self.read(mark, shapes.read_named)
        self.suspect(not found and mark[1] in self.tools)
        return self.take(mark, found)

    def gemma_call(self, mark: Mark) -> bool:
        return self.take(mark, self.read(mark, shapes.read_gemma))

    def python_call(self, mark: Mark) -> bool:
        self.suspect(mark[1] in self.tools and not shapes.bracketed(self.text, mark.end()))
        return self.take(mark, self.read(mark, shapes.read_python))

    # What the rules share.

    @property
    def after(self) -> str:
        return self.text[self.at : self.at + 2000]

    def quoted(self) -> bool:
        return mentions.in_code_or_quotes(self.said, self.after)

    def mentioned(self) -> bool:
        return self.quoted() or mentions.in_sentence(self.said)

    def talked_about(self) -> bool:
        """A call may start in mid-sentence, so its mark is a mention only if the words go on."""
        return self.quoted() or (self.mentioned() and bool(WORDS.match(self.after)))

    def skip_thought(self, end: str) -> None:
        """Go on after the first `end` that the thought doesn't merely quote."""
        start, self.at, self.thought, self.thinking = self.at, len(self.text), True, True
        for found in re.compile(end).finditer(self.text, start):
            closing = mentions.QUOTES.get(self.text[found.start() - 1])
            if not closing or not self.text.startswith(closing, found.end()):
                self.at, self.thinking = found.end(), False
                return

    def drop_the_rest(self) -> None:
        self.at, self.invented = len(self.text), True

    def suspect(self, unreadable: bool) -> None:
        """What starts a line with a tool's name, and can't be read, set out to be a call."""
        if unreadable and not bare(last_line(self.said)):
            self.problem = BROKEN

    def read(self, mark: Mark, reader: Callable[[str, str, int, Tools], Found]) -> Found:
        """The call after a name, if that is a tool's name or comes straight after a marker."""
        name, before = shapes.known_name(mark[1], self.tools), self.text[: mark.start()][-60:]
        announced = self.marked and re.search(rf"{marks.CALL_START}[\s\[]*$", before)
        if name in self.tools or announced:
            return reader(name, self.text, mark.end(), self.tools)
        return None

    def take(self, mark: Mark, found: Found, marked: bool = False) -> bool:
        """Move past what was read, and keep its calls if they were meant as calls."""
        if not found:
            return False
        calls, self.at = found
        if not calls or not (marked or self.marked or self.meant(calls, mark)):
            return False
        self.calls, self.problem = self.calls + calls, None
        return True

    def meant(self, calls: list[Call], mark: Mark) -> bool:
        """Whether calls with no marker are calls, and no part of an answer."""
        if not bare(self.said + self.text[self.at :]):
            return True
        prose = re.sub(rf"(```\w*\s*)?{marks.CALL_START}?[\s\[,]*$", "", self.said[-2000:])
        if any(call.name not in self.tools for call in calls) or mentions.in_fence(prose):
            return False
        if mentions.in_fence(self.said) and re.search("<[|｜]", self.said[-60:]):
            return False  # A model that means its control tokens puts no fence round them.
        # In a fence, the rest of the fence counts as the rest of the line.
        line_end = "```" if mentions.in_fence(self.said) else "\n"
        rest = bare(self.after.split(line_end, 1)[0]).strip(".")
        if rest and not rest.startswith(("{", *self.tools)):
            return False
        # Answers about code are full of `name(...)`, so those need a line of their own too.
        if self.text.startswith("(", mark.end()) and bare(last_line(self.said)):
            return False
        return not mentions.is_example(prose)


# Where several marks start at one place, the first in this list counts.
RULES = [
    (re.compile(pattern), rule)
    for pattern, rule in [
        (r"(?<!`)(?:`[^`\n]+`|``[^`\n]+``)(?!`)", Reading.inline_code),
        (marks.THOUGHT_START, Reading.thought_start),
        (marks.THOUGHT_END, Reading.thought_end),
        (marks.HEADER, Reading.header),
        (marks.RESULT_START, Reading.result_start),
        (marks.USER_TURN, Reading.user_turn),
        (marks.CALL_START, Reading.call_start),
        (marks.CONTROL_TOKEN, Reading.control_token),
        (rf'<{marks.PREFIX}(?:function=|(?:invoke|function) name=)"?({NAME})"?>', Reading.xml_call),
        (rf"<name>({NAME})</name>\s*<arguments>", Reading.element_call),
        (r"<(\w+)>", Reading.element_call),
        (r"""(?:\[\s*)?(?=\{\s*["'])""", Reading.json_call),
        (rf"\bcall:({NAME})(?=\{{)", Reading.gemma_call),
        (rf"(?<![\w.-])({NAME})(?=\()", Reading.python_call),
        (rf"(?<![\w.-])({NAME}){marks.SEPARATOR}", Reading.named_call),
    ]
]
ANY_MARK = re.compile(marks.any_of(*(pattern.pattern for pattern, _ in RULES)))


def _tidy(said: str) -> str:
    """The prose around the calls, without the tags and fences that held them."""
    said = re.sub(rf"</{marks.PREFIX}(?:tool\w*|function\w*|invoke)>|<[|｜][^<>]*>", "", said)
    kept = list[str]()
    for number, part in enumerate(re.split(r"(?ms)(^```\w*\n.*?^```$)", said)):
        is_code = number % 2 and bare(part)  # A block that had no call in it stays whole.
        kept += [part] if is_code else filter(bare, part.split("\n"))
    return "\n".join(kept).strip()
