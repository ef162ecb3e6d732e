"""As cycles.c, in a thread that is not the first."""

import sys
import threading
import time


def compute():
    end = time.monotonic() + 0.03
    while time.monotonic() < end:
        pass


def await_reply():
    time.sleep(0.07)


def serve():
    print("ready", flush=True)
    for line in sys.stdin:
        start, waited = time.monotonic(), 0
        for _ in range(int(line)):
            compute()
            waited -= time.monotonic()
            await_reply()
            waited += time.monotonic()
        print(waited / (time.monotonic() - start), flush=True)


threading.Thread(target=serve).start()
