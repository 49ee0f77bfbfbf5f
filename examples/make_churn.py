"""Generate churn.csv and new_customers.csv, the made-up customers that the manual's examples use."""

from pathlib import Path

import numpy as np
import pandas as pd

KNOWN, NEW = 600, 20
rows, rng = KNOWN + NEW, np.random.default_rng(0)

months = rng.integers(1, 73, rows)
fee = rng.uniform(20, 110, rows).round(2)
calls = rng.poisson(1.5, rows)
contract = rng.choice(["monthly", "one year", "two years"], rows, p=[0.5, 0.3, 0.2])
# Age and payment have no effect, so that the model's importances have something to tell apart.
log_odds = -0.06 * (months - 36) + 0.04 * (fee - 65) + 0.8 * calls + 2.6 * (contract == "monthly") - 3

table = pd.DataFrame(
    {
        "CustomerID": [f"C{1001 + row}" for row in range(rows)],
        "Age": pd.Series(rng.integers(18, 80, rows), dtype="Int64").mask(rng.random(rows) < 0.04),
        "Contract": contract,
        "Payment": pd.Series(rng.choice(["card", "transfer", "invoice"], rows)).mask(rng.random(rows) < 0.03),
        "Months": months,
        "MonthlyFee": fee,
        "SupportCalls": calls,
        "Churn": np.where(rng.logistic(size=rows) < log_odds, "yes", "no"),
    }
)

here = Path(__file__).parent
table[:KNOWN].to_csv(here / "churn.csv", index=False)
table[KNOWN:].drop(columns="Churn").to_csv(here / "new_customers.csv", index=False)
