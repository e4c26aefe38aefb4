"""A scripted model that makes no mistakes, and knows only what the conversation has shown it."""

import json
import re
from dataclasses import dataclass

from scripted import chunks, fail, piece, say

from lessonkit.jobs.chat.intent import AFRESH

SIDE_REQUEST = "want files changed, or only words?"
ASKS_FOR_A_TEST = "no test shows that it works"
ASKS_FOR_MORE = "If the request needs a change here too"


@dataclass
class Write:
    """A block with whole definitions, or with the whole of a new file."""

    path: str
    code: str

    def needs(self, text):
        """The old definitions that it replaces."""
        start = r"^(?:export )?(?:def|class|function) "
        names = re.findall(rf"{start}(\w+)", self.code, re.M)
        found = (re.search(rf"{start}{name}\b.*\n(?: .*\n|\n)*", text, re.M) for name in names)
        return [old[0] for old in found if old]

    def __str__(self):
        return f"{self.path}\n```\n{self.code}```\n"


@dataclass
class Swap:
    """A block with a SEARCH/REPLACE pair."""

    path: str
    old: str
    new: str

    def needs(self, text):
        return [self.old]

    def __str__(self):
        pair = f"<<<<<<< SEARCH\n{self.old}=======\n{self.new}>>>>>>> REPLACE\n"
        return str(Write(self.path, pair))


def is_side_request(request):
    first, last = request["messages"][0]["content"], request["messages"][-1]["content"]
    return SIDE_REQUEST in last or first.startswith(AFRESH)


class HonestModel:
    """Plays a script: a generator of replies, which is written with the methods below."""

    def __init__(self, root):
        self.root, self.faults = root, []

    def begin(self, script, wants="files"):
        self.wants, self.replies = wants, script(self)

    def __call__(self, request):
        if is_side_request(request):
            return say(self.wants)
        self.request, self.last = request, request["messages"][-1]["content"]
        self.conversation = "\n".join(message["content"] for message in request["messages"])
        try:
            return next(self.replies, None) or self.nothing_to_add()
        except AssertionError as fault:  # The server's thread can't fail the test.
            self.faults.append(f"{fault}\nThe last message was:\n{self.last}")
            return fail(400, "The script can't go on.")

    def nothing_to_add(self):
        assert ASKS_FOR_MORE in self.last, "The work was finished, and yet there is a request."
        return say("It needs no change.")

    def call(self, *calls):
        """Make calls, given as (name, arguments). If no tools are on offer, ask for them first."""
        native = [tool["function"]["name"] for tool in self.request.get("tools", [])]
        if not native and "<tool_call>" not in self.conversation:
            words = re.search(r'reply only "(.+?)"', self.conversation)
            assert words, "There are no tools, and no way to ask for them."
            yield say(words[1])
        for name, _ in calls:
            is_listed = re.search(rf"^\W*{name}\(", self.conversation, re.M)
            assert name in native or is_listed, f"{name} is not on offer."
        start = len(self.request["messages"]) + 1
        if native:
            deltas = [piece(name, json.dumps(given), n) for n, (name, given) in enumerate(calls)]
            yield chunks(*deltas, finish="tool_calls")
        else:
            written = [{"name": name, "arguments": given} for name, given in calls]
            yield say(f"<tool_call>{json.dumps(written)}</tool_call>")
        results = "\n".join(message["content"] for message in self.request["messages"][start:])
        assert not re.search(r"^Error: (?!It ended with exit)", results, re.M), "A call failed."
        return results

    def search(self, pattern):
        return (yield from self.call(("search_code", {"pattern": pattern})))

    def run(self, command):
        return (yield from self.call(("run_command", {"command": command})))

    def has_seen(self, code):
        return code.strip() in self.conversation

    def look_at(self, *wanted):
        """Read each file, given as (path, code), whose code has not been shown."""
        paths = dict.fromkeys(path for path, code in wanted if not self.has_seen(code))
        for path in paths:
            assert path in self.conversation or path == "README.md", f"Nothing has named {path}."
        if paths:
            yield from self.call(*(("read_file", {"path": path}) for path in paths))
        for path, code in wanted:
            assert self.has_seen(code), f"This was not shown, from {path}:\n{code}"

    def find(self, path, pattern):
        """Search for a file, unless the conversation has named it."""
        if path not in self.conversation:
            yield from self.search(pattern)

    def prepare(self, edits):
        files = [(edit, self.root / edit.path) for edit in edits]
        old = [(edit, file.read_text("utf-8")) for edit, file in files if file.exists()]
        yield from self.look_at(*((e.path, code) for e, text in old for code in e.needs(text)))

    def send(self, *edits):
        """Reply with the edits as blocks of code."""
        yield from self.prepare(edits)
        yield say("\n".join(map(str, edits)))

    def edit(self, *swaps):
        """Make the edits with calls."""
        yield from self.prepare(swaps)
        yield from self.call(*(("edit_file", vars(swap)) for swap in swaps))

    def when_asked_for_a_test(self, *edits):
        while ASKS_FOR_MORE in self.last:
            yield self.nothing_to_add()
        assert ASKS_FOR_A_TEST in self.last, "A request for a test was expected."
        yield from self.send(*edits) if edits else [say("No test can tell the difference.")]
