"""Waits for ever under several kinds of frames, with an idle thread and a blocked one."""
import sys
import threading
import time

lock = threading.Lock()


def work():
    lock.acquire()


class Grid:
    def größe(self):
        print("ready", flush=True)
        time.sleep(
            600)


def produce():
    yield Grid().größe()


def key(item):
    return next(produce())


def recurse(depth):
    if depth:
        return recurse(depth - 1)
    return sorted([1], key=key)


lock.acquire()
threading.Thread(target=work, daemon=True).start()
threading.Thread(target=threading.Event().wait, daemon=True).start()
recurse(int(sys.argv[1]))
