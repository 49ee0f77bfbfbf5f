name: Check

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Install OpenMP for LightGBM
        if: runner.os == 'macOS'
        run: brew install libomp
      - name: Run every check
        if: runner.os == 'Linux'
        run: python scripts/check.py
      # The other tests send signals and read file modes as Linux has them.
      - name: Run a search from Python and from the page
        if: runner.os != 'Linux'
        run: python scripts/check.py tests/test_examples.py tests/dashboard/test_form.py
