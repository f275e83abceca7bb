"""Clean shutdown: every request to terminate raises `KeyboardInterrupt`, so cleanup runs as it does for Ctrl+C."""

import signal
import sys
from types import FrameType

if sys.platform == "win32":
    import ctypes
    import time

    _TERMINATION_SIGNALS = (signal.SIGTERM, signal.SIGBREAK)
    _CTRL_CLOSE_EVENT = 2  # the logoff and shutdown events have higher numbers

    @ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)  # type: ignore[untyped-decorator, unused-ignore]
    def _handle_console_event(event: int) -> bool:
        if event < _CTRL_CLOSE_EVENT:
            return False
        signal.raise_signal(signal.SIGINT)
        # This is a thread of its own. Windows ends the process when it returns, or after five seconds.
        time.sleep(5)
        return True

else:
    _TERMINATION_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


def install_shutdown_handlers() -> None:
    """Call from the main thread. A signal that the parent process ignores, as `nohup` does, stays ignored."""
    is_terminating = False

    def handle_signal(_number: int, _frame: FrameType | None) -> None:
        nonlocal is_terminating
        # A closing terminal and its shell each send SIGHUP, and the second must not interrupt the cleanup.
        if not is_terminating:
            is_terminating = True
            raise KeyboardInterrupt

    for number in _TERMINATION_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handle_signal)
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(_handle_console_event, True)
