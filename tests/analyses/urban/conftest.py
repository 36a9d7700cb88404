import pytest

from support.city_studies import town_study


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A study that tests may read. Copy it to change it."""
    return town_study(tmp_path_factory.mktemp("town"))
