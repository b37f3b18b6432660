"""Fuzz the reader of write records, which a kill may cut anywhere: `python fuzz/write_record.py -max_total_time=60`."""

import os
import sys

import atheris

with atheris.instrument_imports(include=["toolkind.backend.record"]):
    from toolkind.backend.files import Change, File
    from toolkind.backend.record import BEGUN, WriteRecord, describe


def check(data: bytes) -> None:
    WriteRecord.parse("record", data)
    path = "/" + os.fsdecode(data.replace(b"\0", b""))
    whole = f"{describe('token', [Change(path, path, None, File(data))])}\0{BEGUN}\0".encode()
    record = WriteRecord.parse("record", whole)
    assert record and record.is_torn and record.changes[0].path == path
    cut = WriteRecord.parse("record", whole[: len(data) % (len(whole) - 1)])
    assert cut is None or not cut.is_torn


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
