from tests.privacy.conftest import desk  # noqa: F401
