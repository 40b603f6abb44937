import pytest

from apps.text import embedding


@pytest.fixture(autouse=True, scope="package")
def model():
    """On a new machine the download would outlast the wait for a first load."""
    embedding.download()
