"""What several test files share."""

import pytest

pytest.register_assert_rewrite("support.lessons", "support.lesson_runs")
