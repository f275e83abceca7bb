"""Job functions for tests, in a module that a child process can import."""

import os
import time

from webapp.errors import InvalidError


def echo(context, options, progress):
    return options | {"pid": os.getpid(), "project": context.project.name}


def fail(context, options, progress):
    raise InvalidError("%(file)s: %(cause)s", file="ข่าว.txt", cause=InvalidError("Line %(line)s is bad.", line=3))


def crash(context, options, progress):
    os._exit(3)


def wait(context, options, progress):
    for step in range(200):
        time.sleep(0.3)
        if step == 0 or options["reports_progress"]:
            progress(0.5)
