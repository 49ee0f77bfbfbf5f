"""Measurements kept in a file as they are made, so that a benchmark can be interrupted and resumed."""

import json
from pathlib import Path


class Records:
    def __init__(self, path):
        self._path = Path(path)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        lines = self._path.read_text().splitlines() if self._path.exists() else []
        self.values = {tuple(key): value for key, value in map(json.loads, lines)}

    def get(self, key, measure, *arguments):
        if key not in self.values:
            self.values[key] = measure(*arguments)
            with self._path.open("a") as file:
                print(json.dumps([key, self.values[key]]), file=file)
        return self.values[key]
