"""Tables to try the product on. They come with scikit-learn, so they need no network."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

from sklearn import datasets

from bayesoptuna.workspace.store import Workspace


@dataclass(frozen=True)
class Sample:
    title: str
    target: str
    load: Callable[..., Any]


# By file name.
SAMPLES = {
    "sample_wine.csv": Sample("Wine: three cultivars", "cultivar", datasets.load_wine),
    "sample_breast_cancer.csv": Sample(
        "Breast cancer: two classes", "diagnosis", datasets.load_breast_cancer
    ),
    "sample_diabetes.csv": Sample(
        "Diabetes: regression", "progression", partial(datasets.load_diabetes, scaled=False)
    ),
}


def add_sample(workspace: Workspace, file_name: str) -> str:
    """The id of the sample's table, which is added on first use."""
    sample = SAMPLES[file_name]
    loaded = sample.load(as_frame=True)
    target = loaded.target_names[loaded.target] if "target_names" in loaded else loaded.target
    content = loaded.data.assign(**{sample.target: target}).to_csv(index=False).encode()
    for table in workspace.tables.recent():
        if (table.name, table.size) == (file_name, len(content)):
            return table.id
    return workspace.tables.add_file(file_name, BytesIO(content)).id
