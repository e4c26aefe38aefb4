"""What lessonkit has told this process: the modules to run, each with its settings."""

import json
import os

FOLDER = os.path.dirname(os.path.dirname(__file__))  # It holds `sitecustomize`.
with open(os.path.join(FOLDER, "orders.json"), encoding="utf-8") as file:
    ORDERS = json.load(file)
