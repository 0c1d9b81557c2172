import pytest

import workbench as wb


@pytest.fixture(scope="module", autouse=True)
def interpreter_only():
    """Or a launch that is large, or is often repeated, would test the native backend instead."""
    with wb.options(checks="all"):
        yield
