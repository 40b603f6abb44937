import pytest


@pytest.fixture(autouse=True)
def chunks_of_two(configure):
    configure(JOB_CHUNK=2)


@pytest.fixture
def counsel(make_agent):
    return make_agent("counsel", ["privacy"])
