name: course

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # What a learner runs on a fresh clone, in a folder with a space in its name.
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          path: the course
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq && sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: python start.py test
        working-directory: the course
      - if: runner.os == 'Linux'
        run: python start.py test --all
        working-directory: the course

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install --editable . --requirement requirements-dev.txt
      - run: ruff check && ruff format --check && mypy
