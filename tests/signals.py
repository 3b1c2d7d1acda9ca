import contextlib
import gc
import signal


@contextlib.contextmanager
def alarms(handler, first, interval=0):
    """Runs a signal handler after `first` seconds, and then at each interval."""
    before = signal.signal(signal.SIGALRM, lambda *_: handler())
    gc.disable()  # A collector's callback would swallow what the handler raises.
    signal.setitimer(signal.ITIMER_REAL, first, interval)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
        gc.enable()


def interrupt():
    raise KeyboardInterrupt
