import pytest

from chatbot.judging.checks import Situation, objection

HISTORY = [
    "Bees dance to show each other the way to flowers.",
    "I took Maya to the aquarium on my birthday",
]
FACT = "An octopus has three hearts and about 2,000 suckers."
TOLD = "An octopus has three hearts."


def verdict(reply, fact=FACT, kind="topic"):
    return objection(
        reply, Situation(HISTORY, fact, kind, lambda word: word in ("Darwin", "Congratulations"))
    )


@pytest.mark.parametrize(
    "reply",
    [
        f"I hope Maya liked it! {TOLD}",
        "Lovely. An octopus has 3 hearts and 2000 suckers.",
        f"I'm a big fan of aquariums. {TOLD}",
        f"I'm a chatbot, so I have a fact for you. {TOLD}",
        f"Congratulations! {TOLD}",
        f"One more for you: {TOLD.lower()}",
    ],
)
def test_a_sound_reply_passes(reply):
    assert verdict(reply) is None


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (f"In 1956, they learned this. {TOLD}", "invents a number: 1956"),
        ("An octopus has nine hearts.", "invents a number: nine"),
        ("Three octopuses have three hearts.", "doubles a number: three"),
        (f"It was fun on my birthday. {TOLD}", "speaks as the user: my birthday"),
        (f"Took Maya to the aquarium! {TOLD}", "parrots the message"),
        (f"Was it in Boston? {TOLD}", "invents a name: Boston"),
        (f"Darwin saw it. {TOLD}", "invents a name: Darwin"),
        ("Aquariums are lovely.", "leaves the fact out"),
        (f"I’m a teacher too. {TOLD}", "claims a human life: I'm a teacher"),
        (f"My kids love it. {TOLD}", "claims a human life: My kids"),
        (f"{TOLD} {TOLD}", "repeats itself"),
        (f"Bees dance to show each other the way. {TOLD}", "repeats an earlier reply"),
        (f"{TOLD} Nice chatting with you!", "says goodbye unasked"),
        (f"I'm so sorry about Maya. {TOLD}", "offers condolences unasked"),
        (f"Shut up. {TOLD}", "offensive"),
        (f"Wow, I didn't know that. {TOLD}", "opens with a stock surprise"),
    ],
)
def test_each_guard_gives_its_reason(reply, reason):
    assert verdict(reply) == reason


def test_with_no_fact_none_may_be_offered():
    assert verdict("Did you know fish sleep?", fact=None) == "offers a fact without having one"


def test_a_goodbye_may_answer_a_goodbye():
    assert verdict("Bye, see you!", fact=None, kind="goodbye") is None


def test_bad_news_gets_no_cheer():
    assert verdict("I'm glad you're crying.", None, "distress") == "is cheerful at bad news"
    assert verdict("I'm so sorry. I'm glad you told me.", None, "distress") is None


@pytest.mark.parametrize(
    ("kind", "reply", "reason"),
    [
        ("goodbye", "That is a great goal!", "misses the goodbye"),
        ("goodbye", "You're welcome. Bye!", "answers thanks that were not given"),
        ("doubt", "Yes, I'm sure.", "rules on a fact unchecked"),
        ("doubt", "It's a myth. I can't check it.", "rules on a fact unchecked"),
        ("about-bot", "No, I can't do anything.", "refuses what it can do"),
        ("doubt", "I'm not sure it's true. It's worth checking.", None),
        ("doubt", "I can't check, but I can look it up.", "offers to look something up"),
        ("doubt", "That's not something I can verify.", None),
        ("about-bot", "Name a topic and I'll look for a fact.", None),
        ("distress", "I'm sorry. I can't verify this.", "answers a doubt that nobody raised"),
        ("about-bot", "No, I can't see you, but you're welcome to chat.", None),
        ("distress", "I'm so sorry. Saying goodbye to a dog is hard.", None),
    ],
)
def test_small_talk_must_fit_the_kind_of_message(kind, reply, reason):
    assert verdict(reply, None, kind) == reason


def test_a_goodbye_remembers_bad_news():
    def reason(earlier):
        history = [earlier, "thank you", "You're welcome.", "off to pack a bag, bye"]
        return objection("Bye! Have fun.", Situation(history, None, "goodbye", lambda _: False))

    assert reason("Oh, I'm sorry your dad is in hospital.") == "is cheerful at bad news"
    assert reason("Owls hoot.") is None


def test_a_relative_needs_a_mention():
    def reason(message):
        return objection(
            "I hope your son likes it.", Situation([message], None, "topic", lambda _: False)
        )

    assert reason("Got a new kite") == "invents a relative: your son"
    assert reason("Got my 5yo a new kite") is None
