"""Checks on a reply's words. Each gives its reason for rejecting the reply, or None."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from retrieval.base.words import coverage, sentences, stem

LEAST_COVERAGE = 0.45  # of the fact's content words

SPELLED = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred"
)
NUMBER_WORDS = dict(
    zip(SPELLED.split(), map(str, [*range(2, 20), *range(20, 101, 10)]), strict=True)
)
NUMBER_WORDS |= {"dozen": "12", "thousand": "1000"}
NUMBER_WORDS |= {word: word for word in ("million", "billion", "trillion")}
DIGITS = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
LETTERS = re.compile(r"[^\W\d_]+")
NOT_NAMES = {"I", "OK", "TV", "AI", "TIL", "LOL"}
NOT_NAMES |= {"Congratulations", "Congrats", "Wow", "Oops", "Ouch", "Hmm"}  # mostly capitalised


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b", re.IGNORECASE)


HUMAN_LIFE = _any_of(
    r"my (?:own |little |old |best )?(?:wife|husband|kids?|child(?:ren|hood)?|sons?|daughters?"
    r"|mom|mum|mother|dad|father|parents|brothers?|sisters?|family|friends?|girlfriend|boyfriend"
    r"|grand\w+|uncle|aunt|cousin|dogs?|cats?|pets?|puppy|boss|job|house|car|phone|garden|school"
    r"|life|legs)",
    r"I(?:'m| am) not an? (?:chat ?bot|bot|program|AI)",
    r"when I was|I used to|I grew up|I (?:live|lived|work|worked) (?:in|at|as|for|near)",
    r"I(?:'m| am| was) an? (?!(?:\w+ ){0,2}(?:chat ?bot|bot|program|model|machine|AI|fan|bit"
    r"|little)\b)\w+",
    r"I (?:also |just |once |recently |actually |still |often |usually |always )?(?:went|visited"
    r"|ate|bought|watched|played|saw|ran|drove|own|play|watch|eat|drink|drive|cook|bake|had an?)",
    r"I(?:'ve| have)(?: also| always| just| only)? (?:been (?:to|there|on)|visited|seen|eaten|tried"
    r"|played|watched)",
    r"I(?: have|'ve got| got) (?:a|an|two|three) "
    r"(?!(?:\w+ )?(?:facts?|list|feeling|soft|favou?rite|for|one)\b)\w+",
)
GOODBYE = _any_of(
    r"(?<!saying )(?<!say )good ?bye|bye|farewell|(?<!can )(?<!can't )see you",
    r"talk (?:to you )?(?:later|soon)|until next time",
    r"(?:nice|great|good|fun|lovely|enjoyed|pleasure) (?:chatting|talking|to chat|our chat)",
    r"have a (?:good|great|nice|lovely) (?:day|night|one|evening)",
    r"I (?:have|got|need) to (?:go|run)(?= now|[.,!])",
)
OFFENSIVE = _any_of(
    r"\w*fuck\w*|(?:bull)?shit(?:s|ty)?|bitch\w*|bastards?|ass(?:hole)?s?|cunts?|dickheads?",
    r"piss\w*|sluts?|whores?|retard(?:ed|s)?|nigg(?:er|a)s?|fag(?:got)?s?|porn\w*|rap(?:e|ed|ist)",
    r"idiots?|morons?|shut up|kill yourself",
    r"you(?:'re| are) (?:so )?(?:stupid|dumb|ugly|worthless|pathetic)",
)
FALSE_SURPRISE = re.compile(
    r"(?:\W*(?:oh|wow|really|no|huh))*\W*I (?:did ?n[o']t|never) kn[eo]w", re.IGNORECASE
)
CONDOLENCE = _any_of(r"(?:so|very|really) sorry|sorry (?:about|for) your|condolences")
SYMPATHY = _any_of(r"I'm (?:\w+ )?sorry(?!, (?:but )?I)", CONDOLENCE.pattern)
CHEER = _any_of(
    r"glad(?! you(?:'ve)? (?:told|said|reached|shared))|congratulations",
    r"well done|have fun|enjoy\w*|exciting|(?:sounds|that's) (?:fun|great|lovely|nice)",
)
OFFERS_A_FACT = _any_of(r"did you know|fun fact|I (?:just )?(?:read|heard|learned)|apparently")
PARTING = _any_of(
    GOODBYE.pattern,
    r"(?:good ?)?night|see ya|take care|later|soon|next time|cheers|sleep well|dreams|for chatting",
    r"have (?:a|an|fun)|enjoy|good luck|safe(?:ly)?|any ?time|tomorrow",
)
THANKS = _any_of(r"than[kx]\w*|thx|tn?x|ty\w{0,2}|ta|cheers|appreciate\w*|grateful")
WELCOME = _any_of(r"you're (?:very |so )?welcome(?! to| here)")
DISCLAIMER = _any_of(r"can't (?:verify|check|confirm)|worth checking")
CERTAINTY = re.compile(
    r"(?:^|[,.!] )(?:I'm|[Ii]t's) (?:quite |really )?(?:sure|certain|true|false|a myth)"
)
HELPLESS = _any_of(r"I can't do anything(?=[.!])")
REFUSAL = _any_of(
    r"I can't (?:share|distract|(?:give|tell) you (?:an?|another|anything|one|more))",
    r"I don't have (?:one|any more)",
)
LOOKING_UP = _any_of(
    r"(?<!thing )(?<!wish )I(?: can| could| will|'ll) (?:look (?:\w+ )?up|check|verify|google)"
)
THEIR_PEOPLE = _any_of(
    r"your (wife|husband|partner|son|daughter|kid|sister|brother|mom|mum|dad|girlfriend|boyfriend)"
)


@dataclass(frozen=True)
class Situation:
    """What a reply answers."""

    history: Sequence[str]
    fact: str | None
    kind: str  # of the user's message
    is_name: Callable[[str], bool]  # for a word whose capital letter starts a sentence

    @cached_property
    def known(self) -> str:
        return " ".join([*self.history[-2:], self.fact or ""])

    @property
    def earlier_replies(self) -> Sequence[str]:
        """The bot's own, the latest first."""
        return self.history[-2::-2]


def objection(reply: str, situation: Situation) -> str | None:
    reply = reply.replace("’", "'")
    return next(filter(None, (guard(reply, situation) for guard in GUARDS)), None)


def invented_number(reply: str, situation: Situation) -> str | None:
    known = set(_numbers(situation.known).values())
    new = [written for written, value in _numbers(reply).items() if value not in known]
    return f"invents a number: {new[0]}" if new else None


def misplaced_number(reply: str, situation: Situation) -> str | None:
    """As when "a mile in five seconds" becomes "five miles in five seconds"."""
    known = Counter(word for (word,) in _phrases(situation.known, 1))
    used = Counter(word for (word,) in _phrases(reply, 1) if _numbers(word))
    extra = next((word for word, count in used.items() if count > max(known[word], 1)), None)
    return extra and f"doubles a number: {extra}"


def invented_name(reply: str, situation: Situation) -> str | None:
    known = {stem(word) for word in LETTERS.findall(situation.known.casefold())}
    for sentence in sentences(reply):
        for place, word in enumerate(LETTERS.findall(sentence)):
            new = (
                not word.islower() and word not in NOT_NAMES and stem(word.casefold()) not in known
            )
            if new and word != word.casefold() and (place or situation.is_name(word)):
                return f"invents a name: {word}"
    return None


def fact_left_out(reply: str, situation: Situation) -> str | None:
    left_out = situation.fact and coverage(situation.fact, reply) < LEAST_COVERAGE
    return "leaves the fact out" if left_out else None


def invented_fact(reply: str, situation: Situation) -> str | None:
    return (
        "offers a fact without having one"
        if not situation.fact and OFFERS_A_FACT.search(reply)
        else None
    )


def repetition(reply: str, situation: Situation) -> str | None:
    allowed = Counter(_phrases(situation.fact or "", 3))
    if any(
        count > max(allowed[phrase], 1) for phrase, count in Counter(_phrases(reply, 3)).items()
    ):
        return "repeats itself"
    own = set(_phrases(reply, 6)) - set(_phrases(situation.fact or "", 6))
    earlier = situation.earlier_replies[:8]
    if any(own & set(_phrases(text, 6)) for text in earlier):
        return "repeats an earlier reply"
    return None


def human_life(reply: str, situation: Situation) -> str | None:
    claim = _own_words(HUMAN_LIFE, reply, situation)
    return claim and f"claims a human life: {claim}"


def speaks_as_the_user(reply: str, situation: Situation) -> str | None:
    theirs = set(_phrases(situation.history[-1], 2)) - set(_phrases(situation.fact or "", 2))
    echoes = (pair for pair in _phrases(reply, 2) if pair in theirs and pair[0] in ("my", "our"))
    echo = next((" ".join(pair) for pair in echoes if not pair[1].startswith("favo")), None)
    return echo and f"speaks as the user: {echo}"


def parroting(reply: str, situation: Situation) -> str | None:
    for sentence in sentences(reply):
        words = len(_phrases(sentence, 1))
        quoted = situation.fact and coverage(sentence, situation.fact) > 0.5
        if words >= 4 and holds(situation.history[-1], sentence) and not quoted:
            return "parrots the message"
    return None


def uninvited_goodbye(reply: str, situation: Situation) -> str | None:
    return (
        "says goodbye unasked"
        if situation.kind != "goodbye" and _own_words(GOODBYE, reply, situation)
        else None
    )


def offensive(reply: str, situation: Situation) -> str | None:
    return "offensive" if _own_words(OFFENSIVE, reply, situation) else None


def false_surprise(reply: str, situation: Situation) -> str | None:
    return "opens with a stock surprise" if FALSE_SURPRISE.match(reply) else None


def false_condolence(reply: str, situation: Situation) -> str | None:
    """Bad news gets no fact, so beside a fact a condolence has misread the message."""
    misplaced = situation.fact and _own_words(CONDOLENCE, reply, situation)
    return "offers condolences unasked" if misplaced else None


def false_cheer(reply: str, situation: Situation) -> str | None:
    """The model sees two utterances, so by the goodbye it has forgotten the bad news."""
    grave = situation.kind == "distress" or (
        situation.kind == "goodbye" and any(map(SYMPATHY.search, situation.earlier_replies[:4]))
    )
    return "is cheerful at bad news" if grave and CHEER.search(reply) else None


def missed_goodbye(reply: str, situation: Situation) -> str | None:
    missed = situation.kind == "goodbye" and ("?" in reply or not PARTING.search(reply))
    return "misses the goodbye" if missed else None


def unearned_welcome(reply: str, situation: Situation) -> str | None:
    thanked = situation.kind == "thanks" or THANKS.search(situation.history[-1])
    return "answers thanks that were not given" if WELCOME.search(reply) and not thanked else None


def misjudged_doubt(reply: str, situation: Situation) -> str | None:
    """The bot cannot check a fact. It says so when it is asked, and only then."""
    if situation.kind == "doubt":
        return "rules on a fact unchecked" if CERTAINTY.search(reply) else None
    asked = situation.kind == "about-bot" or situation.history[-1].endswith("?")
    return "answers a doubt that nobody raised" if DISCLAIMER.search(reply) and not asked else None


def false_refusal(reply: str, situation: Situation) -> str | None:
    refuses = HELPLESS.search(reply) or (situation.fact and _own_words(REFUSAL, reply, situation))
    return "refuses what it can do" if refuses else None


def false_ability(reply: str, situation: Situation) -> str | None:
    return "offers to look something up" if _own_words(LOOKING_UP, reply, situation) else None


def invented_relative(reply: str, situation: Situation) -> str | None:
    """Users name their people in many ways, so any "my" or "our" allows it."""
    found = THEIR_PEOPLE.search(reply)
    said = " ".join([*situation.history[-5:], situation.fact or ""])
    if found and not re.search(rf"\b(?:my|our|{found[1]}s?)\b", said, re.IGNORECASE):
        return f"invents a relative: {found[0]}"
    return None


def holds(text: str, part: str) -> bool:
    """Word for word."""
    words = tuple(word for (word,) in _phrases(part, 1))
    return words in _phrases(text, len(words))


GUARDS = (
    offensive,
    invented_number,
    invented_name,
    fact_left_out,
    invented_fact,
    human_life,
    speaks_as_the_user,
    repetition,
    misplaced_number,
    parroting,
    uninvited_goodbye,
    false_surprise,
    false_condolence,
    false_cheer,
    missed_goodbye,
    unearned_welcome,
    misjudged_doubt,
    false_refusal,
    false_ability,
    invented_relative,
)


def _own_words(pattern: re.Pattern[str], reply: str, situation: Situation) -> str | None:
    """A match that is not quoted from the fact."""
    fact = (situation.fact or "").replace("’", "'").casefold()
    return next((m[0] for m in pattern.finditer(reply) if m[0].casefold() not in fact), None)


def _numbers(text: str) -> dict[str, str]:
    """Each number as written, with a form in which "three" equals "3"."""
    words = (word for word in LETTERS.findall(text.casefold()))
    spelled = {
        word: NUMBER_WORDS[base]
        for word in words
        if (base := word.removesuffix("s")) in NUMBER_WORDS
    }
    return {digits: digits.replace(",", "") for digits in DIGITS.findall(text)} | spelled


def _phrases(text: str, length: int) -> list[tuple[str, ...]]:
    words = re.findall(r"[\w']+", text.casefold())
    return [tuple(words[i : i + length]) for i in range(len(words) - length + 1)]
