"""Readers of Kaldi's and HTK's files, written from their formats and sharing nothing with ours."""

import io
import re
import struct
from pathlib import Path

import numpy as np


def read_matrix(file):
    if file.read(2) == b"\0B":
        kind, size, rows, other_size, columns = struct.unpack("<3sbibi", file.read(13))
        assert (kind, size, other_size) == (b"FM ", 4, 4) and (rows == 0) == (columns == 0)
        return np.frombuffer(file.read(4 * rows * columns), "<f4").reshape(rows, columns)
    lines = [file.readline()]
    while not lines[-1].endswith(b"]\n"):
        lines.append(file.readline())
        assert lines[-1]
    rows = [line.rstrip(b"]\n").split() for line in lines[1:]]
    return np.array(rows, "<f4") if rows else np.empty((0, 0), "<f4")


def read_ark(data):
    file, table = io.BytesIO(data), {}
    while file.tell() < len(data):
        key = re.compile(rb"\S+").match(data, file.tell())[0]
        assert file.read(len(key) + 1) == key + b" "
        table[key.decode()] = read_matrix(file)
    return table


def read_scp(path):
    table = {}
    for line in Path(path).read_text().splitlines():
        key, archive, offset = re.fullmatch(r"(\S+) (.+):(\d+)", line).groups()
        with open(archive, "rb") as file:
            file.seek(int(offset))
            table[key] = read_matrix(file)
    return table


def read_htk(path):
    """The rows, and their period in units of 100 ns."""
    data = Path(path).read_bytes()
    rows, period, row_bytes, kind = struct.unpack(">iihh", data[:12])
    assert kind == 9
    return np.frombuffer(data[12:], ">f4").reshape(rows, row_bytes // 4), period


def assert_same(table, expected):
    assert list(table) == list(expected)
    for key, rows in expected.items():
        assert np.array_equal(table[key], rows if len(rows) else np.empty((0, 0))), key
