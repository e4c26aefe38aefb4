#!/usr/bin/env bash
# Install the course and make the learner's copy, without opening JupyterLab: VS Code is the editor.
# .venv is a volume, so that the container never replaces the .venv of the machine outside it.
set -euo pipefail
cd "$(dirname "$0")/.."

python3 start.py --help >/dev/null
.venv/bin/python -c "
from lessonkit.course.lab import copy_course, default_course
copy_course(default_course())"
echo "Open my-course/notebooks/00_one_page.ipynb. For a real model, run: lessonkit setup"
