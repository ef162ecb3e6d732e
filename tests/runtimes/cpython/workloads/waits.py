"""Usage: waits.py gil|reasons. Threads that wait in known ways, until it is killed."""

import asyncio
import concurrent.futures
import hashlib
import os
import sys
import threading
import time


def hog():
    while True:
        sum(range(300000))


def decoy():
    """It is as busy as the hog, but it lets go of the GIL for that."""
    while True:
        hashlib.pbkdf2_hmac("sha256", b"", b"", 1000000)


def starved():
    while True:
        time.sleep(0)


def sleeps():
    time.sleep(1000)


def locks():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire()


def awaits_event():
    threading.Event().wait()


def joins():
    thread = threading.Thread(target=time.sleep, args=[1000])
    thread.start()
    thread.join()


def loops():
    asyncio.run(asyncio.sleep(1000))


if sys.argv[1] == "gil":
    targets = [hog, decoy, starved, sleeps]
else:
    targets = [sleeps, locks, awaits_event, joins, loops]
    pool = concurrent.futures.ThreadPoolExecutor()
    pool.submit(int).result()
for target in targets:
    threading.Thread(target=target).start()
time.sleep(0.1)
os.write(1, b"ready\n")
sys.stdin.read()
