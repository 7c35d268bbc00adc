import pytest

from tests.support.clinic import write_clinic


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    return write_clinic(tmp_path_factory.mktemp("clinic"))
