# Install nablab as a student does on each kind of machine, use it, and compare costs with Linux's.
name: Machines

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install . httpx
      - run: python -m tests.journey --save costs.json
      - uses: actions/upload-artifact@v4
        with:
          name: costs
          path: costs.json

  others:
    needs: linux
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: windows-latest, python: "3.12" } # its clocks are coarse
          - { runner: windows-latest, python: "3.14" }
          - { runner: macos-latest, python: "3.14" }
          - { runner: macos-15-intel, python: "3.13" } # the last that has Numba there
          - { runner: ubuntu-24.04-arm, python: "3.12" }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v4
        with:
          name: costs
      - run: python -m pip install . httpx
      - run: python -m tests.journey --compare costs.json
