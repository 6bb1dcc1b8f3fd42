import signal

import pytest

pytest.register_assert_rewrite("dualview_cases")

# A background job inherits these as ignored, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in signal.SIGQUIT, signal.SIGHUP:
    signal.signal(number, signal.SIG_DFL)
