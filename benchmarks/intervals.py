"""The share of new rows that 90% prediction intervals cover, in all and where they are narrowest and widest.

The search gets half of a table, or at most --rows rows. Each table is NAME.csv.gz with a column called target. It can be
interrupted and resumed.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from bayesoptuna import AutoMLConfig, predict, read_table, run_automl_search, save_results
from records import Records


def measure(path, rows, trials):
    table = read_table(path).sample(frac=1, random_state=0, ignore_index=True)
    count = min(rows, len(table) // 2)
    result = run_automl_search(
        table[:count], AutoMLConfig(target="target", task_type="regression", n_trials=trials)
    )
    with tempfile.TemporaryDirectory() as folder:
        save_results(result, folder)
        table[count:].head(5000).to_parquet(file := Path(folder, "new.parquet"))
        found = predict(folder, file).table
    is_covered = found["target"].between(found["predicted_low"], found["predicted_high"])
    width = found["predicted_high"] - found["predicted_low"]
    narrow, wide = width <= width.quantile(1 / 3), width >= width.quantile(2 / 3)
    return {
        "rows": count,
        "covered": is_covered.mean(),
        "in the narrowest third": is_covered[narrow].mean(),
        "in the widest third": is_covered[wide].mean(),
        "their widths' ratio": width[wide].mean() / width[narrow].mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--records", default="results/intervals.jsonl")
    options = parser.parse_args()
    records, sizes = Records(options.records), (options.rows, options.trials)
    found = pd.DataFrame(
        {path.name: records.get((path.name, *sizes), measure, path, *sizes) for path in options.tables}
    ).T
    found.loc["Mean"] = found.mean()
    print(found.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
