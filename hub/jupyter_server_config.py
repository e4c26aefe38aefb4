"""Read by each learner's JupyterLab as it starts. It does on the hub what `lessonkit lab` does."""

import os
from pathlib import Path

from lessonkit.course import lab

c = get_config()  # noqa: F821
Path.home().chmod(0o700)  # Many systems make home folders that everybody can read.

course = Path.home() / "my-course"
lab.copy_course(course)
os.environ.update(lab.lab_environment())
c.ServerApp.root_dir = str(course)
c.ServerApp.default_url = c.LabApp.default_url = f"/lab/tree/notebooks/{lab.lessons()[0].name}"

# On a TCP port, anybody on the machine could listen to a kernel's output. These sockets are files.
c.KernelManager.transport = "ipc"
# Most of a learner's memory is in kernels, so end those that nobody has had open for an hour.
c.MappingKernelManager.cull_idle_timeout = 3600
