"""Jupyter reads this folder when JUPYTER_CONFIG_PATH names it, in the lab or on a hub."""

from pathlib import Path

c = get_config()  # type: ignore[name-defined]  # noqa: F821
c.TerminalsExtensionApp.terminal_manager_class = "lessonkit.course.terminals.Terminals"
styles = str(Path(__file__).with_name("custom"))
c.ServerApp.tornado_settings = {"static_custom_path": [styles]}  # A hub fails on `.update`.
c.LabApp.custom_css = True
c.LabApp.extension_manager = "readonly"  # The usual one asks PyPI for a list.
