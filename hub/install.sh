#!/usr/bin/env bash
# Install the course and JupyterHub into one folder that all learners can read and none can change.
# Usage, as root: hub/install.sh /opt/lessonkit        Run it again to update.
set -euo pipefail
umask 022
target=$(realpath -m "${1:?Name a folder, as in: hub/install.sh /opt/lessonkit}")
clone=$(realpath "$(dirname "$0")/..")

# The system's Python, because learners can't run one that is in your home folder.
"${PYTHON:-/usr/bin/python3}" -m venv "$target"
"$target/bin/pip" install --quiet "$clone" 'jupyterhub>=6.1.1,<7'
npm install --silent --global --prefix "$target" configurable-http-proxy@5.3.0
install -D -m 644 -t "$target/etc/hub" "$clone"/hub/*_config.py
echo "Installed. Start the hub with: $target/bin/jupyterhub -f $target/etc/hub/jupyterhub_config.py"
