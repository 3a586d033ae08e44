"""The signals that ask a run to stop. The trainer, its workers and a sweep must agree on them."""

import signal

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
