"""How save_requests.py and save_race.py start each agent: what `--agent-command` is given."""

import shlex
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMMANDS = {
    "pi": "PI_OFFLINE=1 pi --provider local --model {model} -p",
    "aider": (
        "aider --model openai/{model} --message {task} --yes-always --map-tokens 1024"
        " --no-auto-commits --no-gitignore --no-show-release-notes --no-detect-urls"
        " --no-check-update --no-analytics --auto-test --test-cmd 'python -m pytest -q'"
    ),
    "opencode": "OPENCODE_DISABLE_MODELS_FETCH=1 opencode run --title task",
    "codex": "codex exec --sandbox workspace-write -",
}


def home_of(name: str) -> Path | None:
    """The agent's `--agent-home`, if it needs one."""
    folder = HERE / "agent_homes" / name
    return folder if folder.is_dir() else None


def lessonkit_command(tool_mode: str) -> str:
    """lessonkit as one more program, so that the relay counts its tokens like the others'."""
    return shlex.join([sys.executable, str(HERE / "chat_once.py"), tool_mode])
