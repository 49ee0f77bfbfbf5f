"""A user's own pipeline as `estimator=`."""

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from bayesoptuna import AutoMLConfig, ParamSpec, predict, run_automl_search, save_results
from samples import mixed_table, notices

CONFIG = AutoMLConfig(target="y", space=[ParamSpec("ridge__alpha", "float", 0.1, 10)], n_trials=2, cv=3)
FIRST_STEPS = {
    "by name": make_column_transformer((SimpleImputer(), ["size", "weight"]), (OneHotEncoder(), ["colour"])),
    "by type": make_column_transformer((SimpleImputer(), make_column_selector(dtype_include="number"))),
    "by position": make_column_transformer((SimpleImputer(), [0, 1]), (OneHotEncoder(), [3])),
    "a function": FunctionTransformer(
        lambda rows: pd.DataFrame({"red": rows["colour"] == "red", "n": rows["count"]})
    ),
}


@pytest.mark.parametrize("first", FIRST_STEPS)
def test_it_gets_the_tables_columns_if_it_prepares_them(first, tmp_path):
    table, own = mixed_table("amount"), make_pipeline(FIRST_STEPS[first], Ridge())
    result = run_automl_search(table, CONFIG, estimator=own)
    train, tuned = table.iloc[result.train_rows], clone(own).set_params(**result.best_params)
    plain = cross_val_score(tuned, train.drop(columns="y"), train["y"], cv=result.folds)
    assert result.best_trial.fold_scores == pytest.approx(plain, abs=1e-9)
    save_results(result, tmp_path)
    table.to_csv(tmp_path / "new.csv", index=False)
    expected = tuned.fit(train.drop(columns="y"), train["y"]).predict(table.drop(columns="y"))
    assert predict(tmp_path, tmp_path / "new.csv").table["predicted"].to_numpy() == pytest.approx(expected)


def test_one_that_takes_numbers_still_gets_the_usual_preprocessing():
    result = run_automl_search(
        mixed_table("amount"), CONFIG, estimator=make_pipeline(StandardScaler(), Ridge())
    )
    assert "raw_columns" not in notices(result) and result.best_score > 0.4
