name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        # The macOS job has never run.
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.x"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Run every check
        if: runner.os == 'Linux'
        run: |
          # Ubuntu forbids user namespaces by default, and the sandbox's tests need them.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          .ci/run
      - name: Run the tests
        if: runner.os == 'macOS'
        run: |
          brew install ripgrep
          pip install -e '.[test]'
          pytest -q -n auto
