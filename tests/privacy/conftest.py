import pytest

from tests.privacy.desk import Desk


@pytest.fixture
def desk(make_agent):
    return Desk(make_agent("helpdesk", ["privacy"]), make_agent("dpo", ["privacy:approve"]))
