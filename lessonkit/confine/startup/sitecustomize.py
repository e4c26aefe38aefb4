"""Every Python imports a module of this name as it starts, so a child Python comes here too."""

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

HERE = os.path.dirname(__file__)
PACKAGE = os.path.basename(os.path.dirname(HERE))


def run_the_next_sitecustomize() -> None:
    """This file has taken the place of any that the environment has of its own."""
    later = sys.path[sys.path.index(HERE) + 1 :] if HERE in sys.path else []
    spec = PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


# Only a Python that never came here leaves compiled files in that folder: see `checkouts`.
if sys.pycache_prefix == os.path.join(HERE, "compiled"):
    sys.pycache_prefix, sys.dont_write_bytecode = None, True
for part in import_module(f"{PACKAGE}.orders").ORDERS:
    import_module(f"{PACKAGE}.{part}")
run_the_next_sitecustomize()
