"""The entry point of the test targets in BUILD."""

import sys

import pytest

sys.exit(pytest.main(sys.argv[1:]))
