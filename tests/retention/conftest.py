import pytest

from apps.records import hot


@pytest.fixture(autouse=True)
def own_tiers(configure, tmp_path, monkeypatch):
    """Cold storage of the test's own, and chunks of two."""
    configure(PACKS=str(tmp_path / "packs"), JOB_CHUNK=2)
    monkeypatch.setattr(hot.breaker, "open_until", 0)


@pytest.fixture
def counsel(make_agent):
    return make_agent("counsel", ["privacy"])
