name: tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the package tests clone this checkout
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
          cache: pip
      - if: runner.os == 'Linux' # for the tests of real windows
        run: sudo apt-get update && sudo apt-get install -y xvfb xdotool libgl1 libgl1-mesa-dri
      - run: python -m pip install -r requirements-dev.txt
      - run: python -m pytest -m "not slow or integration"
