"""Bytes to text."""

import codecs
import io
import math
import re

from charset_normalizer import from_bytes

from tweetspan.errors import TweetspanError, Unclear, unknown

_FOUND = ["utf_8", "utf_16", "cp1252"]
USUAL = ["UTF-8", "UTF-16", *(f"Windows-{page}" for page in range(1250, 1259))]
USUAL += ["Mac-Roman", "Shift-JIS", "GB18030", "Big5", "EUC-KR"]
# Almost any bytes decode as Windows-1252, but no Western text holds a whole UTF-8 character, or
# four accented letters in a row that are not one stretched letter.
_NOT_WESTERN = re.compile(
    rb"[\xc2-\xc5\xd0\xd1][\x80-\xbf]|[\xe2\xe3\xef][\x80-\xbf]{2}|\xf0\x9f[\x80-\xbf]{2}"
    rb"|([\xc0-\xff])(?!\1)[\xc0-\xff]{3}"
)


def decode(raw: bytes, name: str, encoding: str | None) -> io.TextIOWrapper:
    """Line ends stay as they are. Bad bytes are replaced only in an encoding that was named."""
    try:
        codec = codecs.lookup(encoding or _encoding(raw, name)).name
        codec = "utf-8-sig" if codec == "utf-8" else codec
        file = io.TextIOWrapper(io.BytesIO(raw), codec, "replace", newline="")
        head = file.read(100_000)
    except (LookupError, UnicodeError):
        if encoding in USUAL:
            raise Unclear(f"{name} is not in {encoding}.", "encoding") from None
        raise unknown("encoding for this file", encoding, USUAL) from None
    if head.count("\0") > max(1, len(head) / 500):  # texts have stray ones
        raise TweetspanError(f"{name} is not text, xlsx or Parquet. Save it as CSV in UTF-8.")
    file.seek(0)
    return file


def title(codec: str) -> str:
    return codec.removesuffix("-sig").upper().replace("CP125", "Windows-125")


def first_fault(raw: bytes, codec: str) -> int | None:
    """The first line that this encoding cannot read."""
    try:
        raw.decode(codec)
    except UnicodeDecodeError as error:
        return error.object[: error.start].decode(codec, "replace").count("\n") + 1
    return None


def _encoding(raw: bytes, name: str) -> str:
    # The first encoding that fits, not the prettiest: tweets in UTF-8 often hold mojibake.
    matches = from_bytes(raw, cp_isolation=_FOUND, threshold=math.inf)
    found = min((match.encoding for match in matches), key=_FOUND.index, default=None)
    if found is None or (found == "cp1252" and _NOT_WESTERN.search(raw)):
        if b"\0\0" in raw[:1000]:
            raise TweetspanError(f"{name} is not text, xlsx or Parquet. Save it as CSV in UTF-8.")
        raise Unclear(
            f"{name}, line {first_fault(raw, 'utf-8')}: this is damaged UTF-8, or in an encoding "
            "other than UTF-16 or Windows-1252.",
            "encoding",
        )
    return found
