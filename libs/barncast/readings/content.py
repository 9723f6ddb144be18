"""From a file to CSV text in UTF-8, whether it is plain, gzipped or a workbook."""

import codecs
import gzip
import io
import re
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np

from barncast.arrays import Ints
from barncast.errors import InputError
from barncast.readings import sheets_as_csv
from barncast.readings.mapping import Mapping

MAX_BYTES = 2**30
MAX_WORKBOOK_BYTES = 2**29
BLOCK_BYTES = 2**18
"""Small enough for the processor's cache."""

_GZIP_MAGIC, _ZIP_MAGIC = b"\x1f\x8b", b"PK\x03\x04"
_NO_WORKBOOK = "it is damaged, or is a ZIP file but no XLSX workbook; unpack it, or save it again"


class MisfitError(InputError):
    """The file is not what the mapping describes."""


def file_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MAGIC) else file
            content = stream.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("its gzip data is damaged or cut off; copy or pack it again") from None
    except OSError as error:
        raise InputError(f"{error.strerror}; check the path") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"it holds more than {MAX_BYTES:,} bytes of text; split it")
    return content


def sheets_in(content: bytes, mapping: Mapping) -> dict[str, bytes]:
    """Text in which every line ends with a line feed, by the name of its sheet. CSV has one, with no name."""
    if content.startswith(_ZIP_MAGIC):
        return _workbook(content, mapping.sheet or "")
    if mapping.encoding != "utf-8":
        try:
            content = content.decode(mapping.encoding).encode()
        except UnicodeError:
            raise MisfitError(f"it is not {mapping.encoding} text; correct the mapping's encoding") from None
    content = content.removeprefix(codecs.BOM_UTF8)
    if b"\r" in content and _has_lone_return(np.frombuffer(content, np.uint8)):
        content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return {"": content if content.endswith(b"\n") else content + b"\n"}


def _has_lone_return(content: Ints) -> bool:
    blocks = (content[start : start + BLOCK_BYTES + 1] for start in range(0, len(content), BLOCK_BYTES))
    return any(((block[:-1] == ord("\r")) & (block[1:] != ord("\n"))).any() for block in blocks)


def _workbook(content: bytes, sheet: str) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError):
        raise InputError(_NO_WORKBOOK) from None
    if unpacked > MAX_WORKBOOK_BYTES:
        raise InputError(f"it unpacks to more than {MAX_WORKBOOK_BYTES:,} bytes; split it, or save it as CSV")
    command = [sys.executable, "-P", "-Wignore", sheets_as_csv.__file__, sheet]
    child = subprocess.run(command, input=content, capture_output=True, check=False)
    if child.returncode == sheets_as_csv.REFUSED:
        raise MisfitError(child.stderr.decode())
    if child.returncode < 0 or re.search(b"MemoryError|Cell limit exceeded", child.stderr):
        raise InputError(
            f"it needs more than {sheets_as_csv.MAX_MEMORY_BYTES:,} bytes of memory or "
            f"{sheets_as_csv.MAX_CPU_S} s; remove cells that lie far from the table, or save it as CSV"
        )
    if child.returncode:
        raise InputError(_NO_WORKBOOK)
    if len(child.stdout) > MAX_BYTES:
        raise InputError(f"it holds more than {MAX_BYTES:,} bytes of text; split it")
    _, *parts = child.stdout.split(b"\0")
    return {name.decode(): text for name, text in zip(parts[::2], parts[1::2], strict=True) if text}
