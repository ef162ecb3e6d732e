"""Objects that get in the way of a search of the heap."""

import collections
import gc

kept = []
recent = collections.deque(maxlen=200)


def fill_heap(megabytes):
    """With blocks of 64 bytes, which is also the size of a plain greenlet."""
    kept.extend((i, None) for i in [0] * (megabytes * 2**20 // 64))
    gc.freeze()


def make_garbage(count):
    recent.append([(i, str(i), [i], bytes(i % 400)) for i in range(count)])
