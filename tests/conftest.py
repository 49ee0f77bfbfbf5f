import cloudpickle
import pytest


@pytest.fixture(autouse=True)
def _ship_test_code_to_workers(request):
    """Workers cannot import a test module, so what it defines must travel by value, as a notebook's does."""
    cloudpickle.register_pickle_by_value(request.module)
