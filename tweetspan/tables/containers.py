"""What holds a table's bytes: files, folders, standard input, gzip and zip."""

import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from tweetspan.errors import TweetspanError, first_line
from tweetspan.tables.formats.grid import MAX_BYTES, check_size

STDIN = Path("-")
_TABLES = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl", ".ndjson", ".js")
_ARCHIVED = re.compile(r"(?:^|/)(?:note-)?tweets?(?:-part\d+)?\.js$")
_DOCUMENTS = {"mimetype": "an OpenDocument file", "[Content_Types].xml": "an Office document"}


@dataclass(frozen=True, slots=True)
class Member:
    """One file among several, not yet read."""

    name: str
    size: int
    read: Callable[[], bytes]


def suffix(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def stem(name: str) -> str:
    """Without the ending, but with any other dots."""
    return re.sub(r"(?i)(?<=.)(\.[a-z][a-z0-9]{0,6})?(\.gz)?$", "", name, count=1)


def content(path: Path) -> bytes:
    """Of a file, a pipe or, for -, standard input."""
    if path == STDIN:
        raw = sys.stdin.buffer.read(MAX_BYTES + 1)
    elif path.is_fifo():
        with path.open("rb") as pipe:
            raw = pipe.read(MAX_BYTES + 1)
    elif path.is_file():
        check_size(path.stat().st_size, MAX_BYTES, path.name)
        raw = path.read_bytes()
    else:
        raise TweetspanError(f"There is no file {path}.")
    check_size(len(raw), MAX_BYTES, name_of(path))
    return raw


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else path.name or path.resolve().name


def on_disk(path: Path, name: str) -> Member:
    return Member(name, path.stat().st_size if path.is_file() else 0, partial(content, path))


def in_folder(folder: Path) -> list[Member]:
    """Its own entries, and those of an unpacked X archive."""
    paths = sorted([*folder.iterdir(), *folder.glob("data/*.js")])
    return [on_disk(path, path.relative_to(folder).as_posix()) for path in paths]


def gunzipped(raw: bytes, name: str, limit: int) -> bytes:
    if raw.startswith(b"\x1f\x8b"):
        try:
            raw = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(limit + 1)
        except (OSError, EOFError, zlib.error):
            raise TweetspanError(f"{name} is a damaged or cut-off gzip file.") from None
    check_size(len(raw), limit, name)
    return raw


def members(raw: bytes, name: str) -> list[Member]:
    """A zip's files. None for anything else, or for an xlsx, which is a zip too."""
    if not raw.startswith(b"PK\x03\x04"):
        return []
    try:
        archive = zipfile.ZipFile(io.BytesIO(raw))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise TweetspanError(f"{name} is a damaged or cut-off xlsx or zip file.") from None
    names = archive.namelist()
    if any(member.startswith("xl/") for member in names):
        return []
    for mark, kind in _DOCUMENTS.items():
        if mark in names:
            raise TweetspanError(f"{name} is {kind}. Save its table as xlsx or CSV.")

    def read(entry: zipfile.ZipInfo) -> bytes:
        check_size(entry.file_size, MAX_BYTES, name)
        if entry.flag_bits & 1:
            raise TweetspanError(f"{name} has a password. Unzip it first.")
        try:
            with archive.open(entry) as file:
                return file.read(entry.file_size + 1)
        except (
            zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError,
            NotImplementedError,
        ) as error:  # fmt: skip
            raise TweetspanError(f"{name} could not be unzipped: {first_line(error)}") from None

    files = [entry for entry in archive.infolist() if not entry.is_dir()]
    return [Member(entry.filename, entry.file_size, partial(read, entry)) for entry in files]


def is_archived(member: Member) -> bool:
    """Whether it holds posts of an X archive."""
    return bool(_ARCHIVED.search(member.name))


def visible(found: Sequence[Member]) -> list[Member]:
    """Without what macOS, Excel and the like leave lying about."""
    return [m for m in found if not re.search(r"(^|/)(\.[^./]|~\$|__MACOSX/)", m.name)]


def tables_among(found: Sequence[Member], name: str) -> list[Member]:
    """An X archive's posts, or else the tables. Beside those, a .txt is taken for a read-me."""
    chosen = (
        [member for member in found if is_archived(member)]
        or [member for member in found if suffix(member.name) in _TABLES]
        or [member for member in found if suffix(member.name) == ".txt"]
    )
    if not chosen:
        raise TweetspanError(f"{name} holds no file that ends in {', '.join(_TABLES)} or .txt.")
    return chosen
