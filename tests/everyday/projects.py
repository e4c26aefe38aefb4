"""A command line for expenses in Python, and a package in JavaScript."""

README = """\
# spent

Adds up a file of expenses, with one on each line:

    2024-03-01;food;12.50

## Usage

    python -m spent.cli FILE [--budget AMOUNT]

The report has a row for each category, and then the total.

## Tests

    python -m pytest
"""

MODELS = '''\
"""What the other modules pass around."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal


@dataclass
class Expense:
    day: date
    category: str
    amount: Decimal


@dataclass
class Budget:
    limit: Decimal

    def left(self, used):
        return self.limit - used
'''

PARSE = '''\
"""Read a file of expenses."""

from datetime import date
from decimal import Decimal

from spent.models import Expense


def parse_amount(text):
    return Decimal(text.strip().lstrip("$"))


def parse_line(line):
    day, category, amount = line.split(";")
    return Expense(date.fromisoformat(day), category, parse_amount(amount))


def load(path):
    with open(path, encoding="utf-8") as file:
        return [parse_line(line) for line in file]
'''

REPORT = '''\
"""Add expenses up, and lay them out."""

from collections import Counter


def total(expenses):
    return sum(expense.amount for expense in expenses)


def by_category(expenses):
    sums = Counter()
    for expense in expenses:
        sums[expense.category] += expense.amount
    return dict(sums)


def render(expenses):
    rows = [f"{name}: {amount}" for name, amount in by_category(expenses).items()]
    return "\\n".join([*rows, f"total: {total(expenses)}"])
'''

CLI = '''\
"""The command line."""

import argparse

from spent.models import Budget
from spent.parse import load, parse_amount
from spent.report import render, total


def main(words=None):
    parser = argparse.ArgumentParser(prog="spent")
    parser.add_argument("file")
    parser.add_argument("--budget", type=parse_amount)
    options = parser.parse_args(words)
    expenses = load(options.file)
    print(render(expenses))
    if options.budget:
        print("left:", Budget(options.budget).left(total(expenses)))


if __name__ == "__main__":
    main()
'''

PERIODS = '''\
"""Months and quarters."""

import calendar
from datetime import date


def month_end(day):
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])


def quarter(day):
    return (day.month + 2) // 3


def parse_month(text):
    year, month = text.split("-")
    return date(int(year), int(month), 1)
'''

BACKUP = '''\
"""Keep a dated copy of a file."""

import os
import shutil
from datetime import datetime


def back_up(path):
    copy = f"{path}.{datetime.utcnow():%Y%m%d}"
    shutil.copy(path, copy)
    return copy
'''

AUDIT = '''\
"""Lines for the log."""

from datetime import datetime


def log_line(action):
    width = len(action)
    return f"{datetime.utcnow():%Y-%m-%d %H:%M} {action}"
'''

TEST_REPORT = """\
from spent.parse import load
from spent.report import by_category, render


def test_categories_are_added_up():
    assert by_category(load("march.txt")) == {"food": 20, "rent": 500, "books": 30}


def test_the_total_comes_last():
    assert render(load("march.txt")).endswith("total: 550.00")
"""

TEST_BUDGET = """\
from spent.models import Budget


def test_what_is_left():
    assert Budget(100).left(30) == 70
"""

MARCH = """\
2024-03-01;food;12.50
2024-03-02;rent;$500
2024-03-09;books;30
2024-03-20;food;7.50
"""

SPENT = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "README.md": README,
    "march.txt": MARCH,
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "spent/__init__.py": "",
    "spent/audit.py": AUDIT,
    "spent/backup.py": BACKUP,
    "spent/cli.py": CLI,
    "spent/models.py": MODELS,
    "spent/parse.py": PARSE,
    "spent/periods.py": PERIODS,
    "spent/report.py": REPORT,
    "tests/test_budget.py": TEST_BUDGET,
    "tests/test_report.py": TEST_REPORT,
}

INDEX = """\
export function words(text) {
  return text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
}

export function slugify(text) {
  return words(text).join("-");
}
"""

TEST_INDEX = """\
import assert from "node:assert";
import test from "node:test";
import { slugify } from "../index.js";

test("joins words with dashes", () => {
  assert.equal(slugify("Hello, World"), "hello-world");
});
"""

SLUGS = {
    "package.json": '{"name": "slugs", "type": "module", "scripts": {"test": "node --test"}}\n',
    "index.js": INDEX,
    "test/index.test.js": TEST_INDEX,
}
