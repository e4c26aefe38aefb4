"""`python -m lessonkit.server SPEC FOLDER`: the background server that `connect()` starts."""

import json
import sys
from pathlib import Path

from lessonkit.errors import LessonkitError
from lessonkit.server.process import serve

if __name__ == "__main__":
    try:
        serve(sys.argv[1], Path(sys.argv[2]))
    except LessonkitError as error:
        print(json.dumps({"cause": error.cause, "cure": error.cure}))
        sys.exit(2)
