"""Linear models."""

from numbers import Real
from typing import ClassVar

from bayesoptuna.models.families.base import Family, Shape, in_target_units, rounded, table_of
from bayesoptuna.models.fast_paths.linear import LogisticFastPath, RidgeFastPath
from bayesoptuna.space import Params, ParamSpec

LINEAR_ENCODINGS = ("scaled", "compressed", "splines", "sparse")


class _Linear(Family):
    is_flexible = False

    def typical_work(self, shape: Shape) -> float:
        return 50 * (100 + shape.rows * (0.03 + 0.001 * shape.columns) * max(1, shape.classes - 1))


class Logistic(_Linear):
    encodings = LINEAR_ENCODINGS
    fast_path = LogisticFastPath()
    converted_defaults: ClassVar[Params] = {"C": 1.0}
    start_candidates = table_of("C", (1.0,), (0.1,), (20.0,), (0.02,))

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [ParamSpec("C", "float", 1e-4, 1e4, log=True)]

    def fixed(self, shape: Shape) -> Params:
        return {"max_iter": 1000}

    def arguments(self, settings: Params) -> Params:
        """scikit-learn takes the penalty as `alpha`, which is 1 / C. A bad C is left for it to refuse."""
        others = dict(settings)
        strength = others.pop("C", None)
        return (
            {"alpha": 1 / float(strength)} | others
            if isinstance(strength, Real) and not strength <= 0
            else settings
        )

    def settings_for_many_rows(self, shape: Shape) -> tuple[Params, ...]:
        # Many rows for each column need little regularisation.
        if shape.rows > 100 * shape.columns:
            return table_of("C", (30.0,), (1.0,), (3000.0,), (0.05,))
        return ()


class RidgePenalty(_Linear):
    encodings, is_unit_free = LINEAR_ENCODINGS, True
    fast_path = RidgeFastPath()
    start_candidates = table_of("alpha", (1.0,), (30.0,), (0.01,))

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [ParamSpec("alpha", "float", 1e-4, 1e4, log=True)]

    def typical_work(self, shape: Shape) -> float:
        return 1000 + 1e-4 * shape.rows * shape.columns * (50 + min(shape.rows, shape.columns))


class LinearMargin(_Linear):
    start_candidates = table_of("C", (0.3,), (0.01,), (10.0,))

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [ParamSpec("C", "float", 1e-4, 1e3, log=True)]

    def fixed(self, shape: Shape) -> Params:
        # With a squared loss, C means the same in any unit of the target.
        return {"dual": False} if shape.classes else {"dual": False, "loss": "squared_epsilon_insensitive"}


class GradientDescent(_Linear):
    start_candidates = table_of("alpha", (1e-3,), (3e-2,), (3e-5,))

    def __init__(self, own: ParamSpec) -> None:
        self._own = own

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("alpha", "float", 1e-6, 1.0, log=True),
            ParamSpec("l1_ratio", "float", 0.0, 1.0),
            self._own,
        ]

    def fixed(self, shape: Shape) -> Params:
        shared = {"penalty": "elasticnet", "max_iter": 100}
        if shape.classes:
            return shared | {"loss": "log_loss"}
        return shared | {
            "tol": rounded(shape.target_deviation**2 / 1000),
            "eta0": min(0.01, rounded(0.3 / shape.columns)),
        }


# Both give probabilities, so that no metric needs a calibration for some trials only.
SMOOTH_LOSSES = ParamSpec("loss", "categorical", choices=["log_loss", "modified_huber"])
STEP_SIZE = ParamSpec("eta0", "float", 1e-4, 0.1, log=True)


class PassiveAggressive(_Linear):
    """The passive-aggressive algorithm. `eta0` is what the method calls C: the largest step for one row."""

    start_candidates = table_of("eta0", (0.03,), (1.0,), (0.002,))

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            in_target_units("eta0", 1e-4, 10, shape),
            ParamSpec("average", "categorical", choices=[False, True]),
        ]

    def fixed(self, shape: Shape) -> Params:
        scale = shape.target_deviation
        shared = {"learning_rate": "pa1", "penalty": None, "eta0": rounded(scale), "max_iter": 100}
        if shape.classes:
            return shared
        return shared | {
            "loss": "epsilon_insensitive",
            "epsilon": rounded(scale / 10),
            "tol": rounded(scale / 1000),
        }

    def scaled(self, settings: Params, shape: Shape) -> Params:
        return {"eta0": settings["eta0"] * shape.target_deviation}
