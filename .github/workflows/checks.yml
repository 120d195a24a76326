# This workflow has not run yet: it has only been checked with actionlint.
name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    # The devices' own system. On Ubuntu, chromium is a snap and python3-opencv another release.
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - run: .ci/run

  laptops:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest, ubuntu-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python scripts/run.py demo
      # Bundles and the service's deployment are for Linux devices, and the job above tests them.
      - run: python scripts/run.py test --ignore tests/export/bundle --ignore tests/service
        env:
          PYTHONUTF8: "1" # the tests read text files in the default encoding
