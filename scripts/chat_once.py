"""lessonkit's chat on one task from standard input, as `lessonkit chat --yes` would work on it.

That command takes each line for a message of its own, and a task may have several lines.
"""

import sys

from lessonkit import Chat, Model

chat = Chat(".", Model(tool_mode=sys.argv[1]))
run = chat.say(sys.stdin.read(), lambda approval: True, unread=True)
print(run.answer or "")
if run.stop != "answered":
    sys.exit(f"Stopped: {run.stop}. {run.error or ''}")
