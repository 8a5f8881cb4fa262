name: The manual's slow commands

on:
  schedule:
    - cron: "0 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  manual:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 180
    env:
      PYTHON: /tmp/peers/bin/python
      CMAKE_C_COMPILER_LAUNCHER: ccache
      CMAKE_CXX_COMPILER_LAUNCHER: ccache
    steps:
      - name: Install what the actions need
        run: |
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends bzip2 ca-certificates git
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run packages build
      - name: Install the peers and the fuzzers' compiler
        run: |
          apt-get install -qq -y --no-install-recommends clang-22 libclang-rt-22-dev
          python3 -m venv /tmp/peers
          /tmp/peers/bin/pip install --quiet torch
      - run: tests/docs/commands.py --all
