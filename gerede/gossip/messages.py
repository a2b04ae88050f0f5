"""What peers say to each other, and how it is framed.

A frame is two lengths, a msgpack *header*, and the payloads of any blocks. The header is small
enough that no content can make it costly to decode. It names the space that the frame is
about, by an id that is empty for the default one.
"""

import struct
import zlib
from hashlib import blake2b
from typing import Annotated

import msgpack
import msgspec
from msgspec import Meta, Struct

from gerede.errors import ProtocolError
from gerede.records.blocks import MAX_BLOCK_BYTES, MAX_LINES, NAME_BYTES, Block
from gerede.records.roles import SPACE_NAME
from gerede.records.values import Name
from gerede.replies import MAX_MEMBERS

VERSION = 2
END_OF_TIME = 1 << 48
MAX_HEADER_BYTES = 512 << 10
MAX_PAYLOAD_BYTES = MAX_BLOCK_BYTES + (1 << 20)
MAX_BLOCKS = 4096
MAX_COUNT = 1 << 62
FANOUT = 16
MARK_BYTES = 8
BUCKETS = 64
MAX_HOLDINGS = 2048
LENGTHS = struct.Struct(">II")

Instant = Annotated[int, Meta(ge=0, le=END_OF_TIME)]
Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
BlockName = Annotated[bytes, Meta(min_length=NAME_BYTES, max_length=NAME_BYTES)]


class Part(Struct, array_like=True):
    pass


class Member(Part, order=True):
    """Where a node can be found. Of two entries under one name, the greater holds."""

    name: Name
    version: Count
    removed: bool
    address: Name
    api: Name


class Split(Part, tag=0):
    """Consecutive ranges of time, each with the fingerprint of the sender's blocks in it."""

    start: Instant
    widths: Annotated[list[Instant], Meta(min_length=1, max_length=FANOUT)]
    fingerprints: bytes

    def __post_init__(self) -> None:
        if len(self.fingerprints) != MARK_BYTES * len(self.widths):
            raise ValueError("one fingerprint is needed for each range")
        if self.start + sum(self.widths) > END_OF_TIME:
            raise ValueError("a range passes the end of time")


class Have(Part, tag=1):
    """The marks of all the sender's blocks in a range of time: it wants the others."""

    start: Instant
    end: Instant
    marks: bytes


class Hello(Part, tag=0):
    """Opens a link. The version comes first in every version of the protocol."""

    version: int
    cluster: Name
    member: Member
    # Drawn at each start, to tell a restart or a clone from a second link.
    instance: Count


class Ping(Part, tag=1):
    wall_ms: Instant
    digest: bytes
    members: bytes
    spaces: bytes = b""


class Members(Part, tag=2):
    members: Annotated[list[Member], Meta(max_length=MAX_MEMBERS)]


class Ask(Part, tag=3):
    number: Count
    probe: Split | Have
    # With a `Have`: a fingerprint of the sender's erasures.
    erasures: bytes = b""


class Tell(Part, tag=4):
    """Answers a `Split` with finer ones where it differs, and a `Have` with blocks."""

    number: Count
    splits: Annotated[list[Split], Meta(max_length=FANOUT)]
    # Where to go on from, if the blocks did not all fit.
    resume: Instant | None
    # The next block has blanks, and the asker may lack their erasure. It should begin again.
    withheld: bool = False


class Push(Part, tag=5):
    """New blocks. The receiver relays them to those of its peers that are not `covered`."""

    covered: Annotated[list[Name], Meta(max_length=MAX_MEMBERS)]
    confirm: bool


class Stored(Part, tag=6):
    """These pushed blocks are on the sender's disk."""

    names: Annotated[list[bytes], Meta(max_length=MAX_BLOCKS)]


class Listed(Struct, array_like=True, frozen=True):
    """A named space. Once it is deleted, only the hash of its name is kept."""

    key: Annotated[bytes, Meta(min_length=MARK_BYTES, max_length=MARK_BYTES)]
    version: Count
    # When it was last deleted. Tokens up to then were for the spaces before it.
    ended_ms: Instant
    name: Annotated[str, Meta(pattern=rf"^(?:{SPACE_NAME})?$(?!\n)")]

    def __post_init__(self) -> None:
        if bool(self.name) != self.version % 2 or (
            self.name and self.key != key_of_space(self.name)
        ):
            raise ValueError("a space has its name, and an odd version, for as long as it exists")

    @property
    def id(self) -> str:
        return f"{self.name}.{self.version}"


def key_of_space(name: str) -> bytes:
    return blake2b(name.encode(), digest_size=MARK_BYTES).digest()


class Holding(Struct, array_like=True, frozen=True):
    listed: Listed
    # The sum of the marks of the sender's blocks in it.
    blocks: Annotated[int, Meta(ge=0)]


class Survey(Part, tag=7):
    """The sum of each bucket in the sender's catalog."""

    sums: bytes


class Holdings(Part, tag=8):
    """All that is in the buckets which differ, or one space that has been made or deleted."""

    holdings: Annotated[list[Holding], Meta(max_length=MAX_HOLDINGS)]


Message = Hello | Ping | Members | Ask | Tell | Push | Stored | Survey | Holdings


class Frame(Struct, frozen=True):
    message: Message
    blocks: tuple[Block, ...] = ()
    space: str = ""


class _Header(Part):
    message: Message
    # The time, size and name of each block.
    contents: Annotated[list[tuple[Instant, Count, BlockName]], Meta(max_length=MAX_BLOCKS)]
    space: str


def encode(frame: Frame) -> bytes:
    contents = [(block.time_ms, len(block.payload), block.name) for block in frame.blocks]
    plain = msgspec.to_builtins(
        _Header(frame.message, contents, frame.space), builtin_types=(bytes,)
    )
    header: bytes = msgpack.packb(plain)
    payload = b"".join([block.payload for block in frame.blocks])
    # A catch-up is limited by the network, and a push by latency.
    if payload and isinstance(frame.message, Tell):
        payload = zlib.compress(payload, 1)
    return b"".join((LENGTHS.pack(len(header), len(payload)), header, payload))


class Decoder:
    """Turns a stream of bytes into frames. After a `ProtocolError` the stream is useless."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[Frame]:
        buffer = self._buffer
        buffer += data
        frames = []
        while len(buffer) >= LENGTHS.size:
            header_size, payload_size = LENGTHS.unpack_from(buffer)
            if header_size > MAX_HEADER_BYTES or payload_size > MAX_PAYLOAD_BYTES:
                raise ProtocolError(f"a frame of {header_size + payload_size:,} bytes is too long")
            middle = LENGTHS.size + header_size
            end = middle + payload_size
            if len(buffer) < end:
                break
            frames.append(_decode(buffer[LENGTHS.size : middle], bytes(buffer[middle:end])))
            del buffer[:end]
        return frames


def _decode(packed: bytearray, payload: bytes) -> Frame:
    try:
        plain = msgpack.unpackb(packed, max_array_len=MAX_BLOCKS, max_map_len=0, max_ext_len=0)
        match plain:
            case [[0, int(version), *_], *_] if version != VERSION:
                raise ProtocolError(f"the peer speaks protocol {version}, and we speak {VERSION}")
        header = msgspec.convert(plain, _Header, builtin_types=(bytes,))
    except (ValueError, RecursionError, msgpack.UnpackException) as error:
        raise ProtocolError(f"a header cannot be read: {error!r:.200}") from None
    if not header.contents and not payload:
        return Frame(header.message, (), header.space)
    return Frame(header.message, _blocks(header, payload), header.space)


def _blocks(header: _Header, payload: bytes) -> tuple[Block, ...]:
    size = sum(size for _, size, _ in header.contents)
    if size > MAX_BLOCK_BYTES:
        raise ProtocolError(f"blocks of {size:,} bytes are too long for one frame")
    if payload and isinstance(header.message, Tell):
        try:
            payload = zlib.decompressobj().decompress(payload, size + 1)
        except zlib.error as error:
            raise ProtocolError(f"blocks cannot be decompressed: {error}") from None
    if len(payload) != size:
        raise ProtocolError("the blocks do not fill their frame")
    if payload.count(b"\n") > MAX_LINES:
        raise ProtocolError(f"a frame holds more than {MAX_LINES:,} records")
    blocks, offset = [], 0
    for time_ms, size, name in header.contents:
        if time_ms == END_OF_TIME:
            raise ProtocolError("a block lies at the end of time")
        blocks.append(Block(time_ms, payload[offset : offset + size], name))
        offset += size
    return tuple(blocks)
