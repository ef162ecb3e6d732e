"""remapping.py FIRST SECOND PAUSE [back]

On request, makes more events than the kernel's buffer holds, with a pause after each hundred, and
then runs the second plugin in place of the first. With `back`, it then puts the first back.
"""

import _ctypes
import ctypes
import mmap
import os
import sys
import time

# Each CPU has a buffer of its own.
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
first = ctypes.CDLL(sys.argv[1])
print("ready", flush=True)
for line in sys.stdin:
    if first:
        for i in range(4000):
            if i % 100 == 0:
                time.sleep(float(sys.argv[3]))
            mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC).close()
        _ctypes.dlclose(first._handle)
        first, second = None, ctypes.CDLL(sys.argv[2])
    end = time.process_time() + int(line) / 1000
    while time.process_time() < end:
        second.plugin_entry()
    if "back" in sys.argv:
        _ctypes.dlclose(second._handle)
        ctypes.CDLL(sys.argv[1])
    print("done", flush=True)
