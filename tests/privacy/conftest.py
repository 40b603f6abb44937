import pytest

from tests.privacy.desk import Desk


@pytest.fixture
def desk(make_agent, configure, tmp_path):
    configure(PACKS=str(tmp_path / "packs"))  # No earlier test's files are taken for traces.
    return Desk(make_agent("helpdesk", ["privacy"]), make_agent("dpo", ["privacy:approve"]))
