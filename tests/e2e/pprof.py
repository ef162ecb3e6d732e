"""Reads and writes pprof, independently of jitprof."""

import gzip
from collections import defaultdict


def read_varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def fields(data):
    found, at = defaultdict(list), 0
    while at < len(data):
        key, at = read_varint(data, at)
        value, at = read_varint(data, at)
        assert key & 7 in (0, 2)
        if key & 7:
            value, at = data[at:at + value], at + value
        found[key >> 3].append(value)
    assert at == len(data)
    return found


def scalars(data):
    return defaultdict(int, {number: values[0] for number, values in fields(data).items()})


def packed(data):
    at = 0
    while at < len(data):
        value, at = read_varint(data, at)
        yield value


class Pprof:
    """Checks every reference and every string as it reads. `samples` are (labels, names, count).

    `frames` has a list for each sample, of (name, source file, line, mapped file, build id).
    """

    def __init__(self, data):
        plain = gzip.decompress(data)
        top = fields(plain)
        strings = [string.decode() for string in top[6]]
        assert strings[0] == ""
        functions = {f[1]: (strings[f[2]], strings[f[4]]) for f in map(scalars, top[5])}
        self.start_lines = {strings[f[2]]: f[5] for f in map(scalars, top[5])}
        self.roles = {strings[f[2]]: f[100] for f in map(scalars, top[5])}
        mappings = {m[1]: (strings[m[5]], strings[m[6]]) for m in map(scalars, top[3])}
        locations = {}
        for at in map(scalars, top[4]):
            line, mapping = scalars(at[4]), mappings[at[2]] if at[2] else ("", "")
            locations[at[1]] = (*functions[line[1]], line[2], *mapping)
        self.size, self.start, self.end = len(plain), top[9][0], top[9][0] + top[10][0]
        self.period = top[12][0]
        self.types = [strings[kind[1]] for kind in map(scalars, top[1] + top[11])]
        self.comments = [strings[index] for index in top[13]]
        self.samples, self.frames = [], []
        for sample in map(fields, top[2]):
            labels = {strings[label[1]]: strings[label[2]] or label[3]
                      for label in map(scalars, sample[3])}
            count, time, *cpu = packed(sample[2][0])
            assert len(labels) == len(sample[3]) and time == count * self.period
            assert len(cpu) == len(top[1]) - 2
            assert cpu in ([], [time if labels.get("state") == "running" else 0])
            self.frames.append([locations[i] for i in packed(sample[1][0])])
            self.samples.append((labels, [frame[0] for frame in self.frames[-1]], count))
        self.total = sum(count for _, _, count in self.samples)


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def message(*pairs):
    return b"".join(varint(number << 3 | 2) + varint(len(value)) + value
                    if isinstance(value, bytes) else varint(number << 3) + varint(value)
                    for number, value in pairs)


def make_pprof(start, duration, samples):
    """`samples` are (labels, function, count)."""
    strings = {"": 0}

    def text(string):
        return strings.setdefault(string, len(strings))

    cpu = message((1, text("cpu")), (2, text("nanoseconds")))
    parts = [(1, message((1, text("samples")), (2, text("count")))), (1, cpu), (11, cpu),
             (12, 1000), (9, start), (10, duration)]
    for number, (labels, function, count) in enumerate(samples, 1):
        tags = [(3, message((1, text(key)), (2, text(value)))) for key, value in labels.items()]
        values = varint(count) + varint(count * 1000)
        parts += [(5, message((1, number), (2, text(function)))),
                  (4, message((1, number), (4, message((1, number))))),
                  (2, message((1, varint(number)), (2, values), *tags))]
    return gzip.compress(message(*parts, *((6, string.encode()) for string in strings)), 1)
