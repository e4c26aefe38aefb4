"""Starts an agent from a process that has imported openai already: that import is most of a run."""

import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path

WARM = ["openai.resources.chat.completions", "httpcore2", "lessonkit.model.chat"]
WARM += ["lessonkit.jobs.chat"]
WARM += [f"lessonkit.course.borrowed.{name}" for name in ("placing", "prompts", "snapshots")]


def run_agent(agent, arguments, env, seconds, typed=""):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(WARM)
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_text(typed, "utf-8")
        given = (agent, arguments, {**os.environ, **env}, streams)
        child = context.Process(target=become_agent, args=given)
        child.start()
        child.join(seconds)
        status = child.exitcode
        child.kill()
        return status, *(stream.read_text("utf-8", "replace") for stream in streams[1:])


def become_agent(agent, arguments, env, streams):
    os.environ.update(env)
    os.chdir(agent.parent)
    for number, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_RDWR | os.O_CREAT), number)
    encoding = env.get("PYTHONIOENCODING", "utf-8")
    sys.stdin = os.fdopen(0, encoding=encoding)
    sys.stdout.reconfigure(encoding=encoding, errors="strict")
    sys.path.insert(0, str(agent.parent))
    sys.argv[1:], sys.dont_write_bytecode = arguments, True
    runpy.run_module(agent.name, run_name="__main__")
