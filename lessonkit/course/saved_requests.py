"""The first request that each of five agents sent for one task, for lesson 20."""

import json
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent / "requests"
TASK = "Exactly ten tubes get no bulk discount. Fix line_price in stockroom/pricing.py."


def saved_requests() -> dict[str, dict[str, Any]]:
    """Each request by its agent's name. The README in `FOLDER` has their versions and licences."""
    return {file.stem: json.loads(file.read_bytes()) for file in sorted(FOLDER.glob("*.json"))}
