"""Subjects that a message turns down or asks for. A vector cannot tell the two apart."""

import re
from typing import NamedTuple

from retrieval.base.words import content_words

DISMISSAL = re.compile(
    r"(?:\b(?:don'?t|do not)(?: really)? (?:care|want to (?:talk|hear))"
    r"|(?<!get )\benough (?:about|of|with)"
    r"|(?:^|(?<=[.!?,;] )|\b(?:just|please|ok|let'?s) )(?:forget(?! (?:to|my|that|it)\b)"
    r"|stop (?:talking|going on))"
    r"|(?:^\W*|\b(?:no|nope|ok|please)\W+)no more|\bnot (?:really |that )?(?:interested|into)"
    r"|\bheard (?:plenty|enough)|\b(?:bored|tired|sick) (?:of|with) (?:hearing|talking)"
    r"|\b(?:rather than|instead of)(?= \w+\W*$))\b.*?"
    r"(?:[.!?,;]+|$|\bbut\b"
    r"|(?=\b(?:let'?s|tell me|what about|how about|can we|i wanna|i want|i'd)\b))",
    re.IGNORECASE,
)
NEW_SUBJECT = re.compile(
    r"\b(?:let'?s (?:talk|chat) about|(?:can|could) we (?:talk|chat) about"
    r"|(?P<rather>rather) (?:talk|hear) about"
    r"|tell me (?:\w+ ){0,4}?about|facts? (?:about|on)"
    r"|(?:know|anything|something) ab(?:ou)?t|switch to)"
    r"\s+(?!th(?:is|at|ese|ose|em)\b|it\b)(?P<subject>.+?)(?(rather)(?: than .*)?)$",
    re.IGNORECASE | re.DOTALL,
)


class Turning(NamedTuple):
    """What a message does about the subject."""

    subject: str | None  # the part of it that names a new one
    asked: bool  # for that subject, in so many words
    dismissed: bool  # the old one


def turning(message: str) -> Turning:
    rest, dismissals = DISMISSAL.subn(" ", message.replace("’", "'"))
    asked = NEW_SUBJECT.search(rest)
    subject = asked["subject"] if asked else rest if dismissals else ""
    if not content_words(subject) - {"thing", "stuff", "topic"}:
        return Turning(None, False, dismissals > 0)
    return Turning(subject.strip(), bool(asked), dismissals > 0)
