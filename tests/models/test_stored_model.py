"""Models that each earlier release saved, under the scikit-learn of its day."""

import json
import shutil

import joblib
import pytest
from sklearn.base import clone

from bayesoptuna import InputError
from bayesoptuna.models.stored_model import load_model
from releases.save_models import outputs, rows
from samples import ROOT


@pytest.mark.filterwarnings("ignore::UserWarning", "error::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize(
    "archive", sorted(ROOT.glob("tests/releases/models_*.zip")), ids=lambda path: path.stem
)
def test_every_kind_of_model_predicts_as_it_did_and_can_be_saved_and_fitted_again(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    stored = json.loads((tmp_path / "expected.json").read_text())
    assert len(stored) > 40
    for name, expected in stored.items():
        model, table = load_model(tmp_path / f"{name}.joblib"), rows(expected["task_type"])
        joblib.dump(model, tmp_path / "again.joblib")
        assert b"bayesoptuna" not in (tmp_path / "again.joblib").read_bytes()
        for loaded in (model, joblib.load(tmp_path / "again.joblib")):
            assert outputs(loaded, table) == pytest.approx(expected["outputs"], abs=1e-9), name
        refitted = clone(model).fit(table, table["y"])
        if name.startswith(("LogisticRegression", "RandomForest")):
            assert outputs(refitted, table) == pytest.approx(expected["outputs"], abs=1e-6), name


def test_a_damaged_model_is_a_clear_error(tmp_path):
    joblib.dump(rows("regression"), path := tmp_path / "model.joblib")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="cannot be loaded"):
        load_model(path)
