"""Records as bytes: JSON, compressed against a phrase book that each store keeps.

A record is short, and most of it is field and feature names. The phrase book holds those once.
"""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

import msgspec
import orjson
import zstandard
from msgspec.structs import replace

from recourse_bandit.records.decision import Decision
from recourse_bandit.records.events import Event
from recourse_bandit.records.personal import News, Particulars

Kind = TypeVar("Kind")
_FRAME = zstandard.FORMAT_ZSTD1_MAGICLESS
_SHORT = 600  # bytes; below this, thorough compression takes twice the time to save a few
_PHRASES = (
    '"group":["standing":{"told":{"result":"not_followed"not_improved","observed_at":"reported_at":'
    '"conduct":{"shares":[1.0],"done":{"is_approved":true,"outcome_due":"fate":{"is_good":true,'
    '{"kind":"revised"},"before":{}}{"kind":"follow_up","id":"plan":"asked":{"alternatives":2},'
    '"status":"already_favourable","status":"partial","score":0.'
    '","offers":[{"steps":{"moves":[[",true],[",false]],"keep":["],"months":12},"cost":'
    ',"improvement_probability":0.,"invalidation_rate":0.0,"invalidation_method":"closed-form",'
    '"invalidation_method":"simulation","invalidation_method":"exact","score_after":0.,"prototype":'
    '{"kind":"decided","at":17,"by":"environment","by":"command","decision":{"id":"01","at":17'
    ',"status":"recommended","version":"","deadline":18,"trial":{"space":"","context":[-0.5,0.0,'
    '0.5,-1.0,1.0],"baseline":0.,"options":[[{"]],"control":false}},"lot":[[[{"'
)


def encode(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def phrase_book(features: Iterable[str]) -> str:
    names = [encode(name).decode() for name in features]
    return f'{",".join(names)}{{"values":{{{":null,".join(names)}:null}}{_PHRASES}'


def _compressor(phrases: str, level: int) -> Callable[[bytes], bytes]:
    parameters = zstandard.ZstdCompressionParameters.from_level(
        level, format=_FRAME, write_dict_id=False, min_match=4, source_size=1000
    )
    book = _book(phrases)
    book.precompute_compress(compression_params=parameters)
    return zstandard.ZstdCompressor(dict_data=book, compression_params=parameters).compress


def _book(phrases: str) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(phrases.encode(), zstandard.DICT_TYPE_RAWCONTENT)


class Form(Generic[Kind]):
    """Packs and unpacks one kind of record. Not for several threads at once."""

    def __init__(self, kind: Any, phrases: str) -> None:
        self._quickly, self._thoroughly = _compressor(phrases, -1), _compressor(phrases, 3)
        self._expand = zstandard.ZstdDecompressor(_book(phrases), format=_FRAME).decompress
        self._decode = msgspec.json.Decoder(kind).decode

    def pack(self, record: Kind) -> bytes:
        text = msgspec.json.encode(record)
        return self._quickly(text) if len(text) < _SHORT else self._thoroughly(text)

    def unpack(self, stored: bytes) -> Kind:
        return self._decode(self._expand(stored))

    def as_json(self, stored: bytes) -> bytes:
        return self._expand(stored)


class LegibleForm(Form[Kind]):
    """Leaves a person's id and values uncompressed, so that an auditor can search the files."""

    def pack(self, record: Any) -> bytes:
        subject_id, values = getattr(record, "subject_id", None), getattr(record, "values", {})
        hidden = {"subject_id": None} if subject_id else {}
        rest = replace(record, **hidden, values=dict.fromkeys(values)) if values else record
        return b"%b\n%b" % (encode([subject_id, *values.values()]), super().pack(rest))

    def unpack(self, stored: bytes) -> Kind:
        legible, _, packed = stored.partition(b"\n")
        record: Any = super().unpack(packed)
        subject_id, *values = orjson.loads(legible)
        if values:
            record.values.update(zip(record.values, values, strict=True))
        if subject_id:
            record.subject_id = subject_id
        return record

    def as_json(self, stored: bytes) -> bytes:
        return msgspec.json.encode(self.unpack(stored))


class Codec:
    def __init__(self, phrases: str) -> None:
        self.events, self.decisions = Form[Event](Event, phrases), Form[Decision](Decision, phrases)
        self.particulars = LegibleForm[Particulars](Particulars, phrases)
        self.news = LegibleForm[News](News, phrases)
