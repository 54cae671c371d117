"""Tell a word that a machine drew at random from one that a person wrote."""

from itertools import pairwise

_VOWELS = "aeiouy"
_USUAL_PAIRS = set(
    """bl br ch ck cl cr ct dr ff fl fr gh gr ht ld ll ls lt mb mm mp nc nd nf ng nk nn ns nt nv ph pl pp pr ps pt rc
    rd rg rk rl rm rn rr rs rt sc sh sk sp ss st sw th tr ts tt wh xp xt""".split()
)
_JOINTS = "-_./ "
_LEAST_ODD, _ODD_SHARE = 5, 0.4
_IN_A_SAMPLE = (
    *"example sample placeholder redacted masked changeme change-me change_me your_ your- xxxxx ***** ... …".split(),
    "in-production",
    "abcdefghijkl",
    "eyjzdwiioiixmjm0nty3odkw",  # the subject of the JWT that documentation shows
    "_test_4ec39hq",  # the key in Stripe's
)


def is_random(word: str) -> bool:
    """By the share of its neighbouring characters that seldom meet in a word or in a name of code."""
    odd = pairs = 0
    for first, second in pairwise(word):
        if first in _JOINTS or second in _JOINTS or (first.isdigit() and second.isdigit()):
            continue
        pair = (first + second).lower()
        can_be_said = pair[0] in _VOWELS or pair[1] in _VOWELS or pair in _USUAL_PAIRS
        pairs += 1
        odd += not (pair.isalpha() and can_be_said) or (first.islower() and second.isupper())
    return odd >= _LEAST_ODD and odd >= _ODD_SHARE * pairs and word.isascii()


def is_sample(value: str) -> bool:
    """Whether it stands where a credential would, or names the place that holds one."""
    lower = value.lower()
    is_filled_in = any(each in value for each in ("${", "$(", "{{", "%(")) or value[:1] + value[-1:] in (
        "<>",
        "{}",
        "[]",
    )
    is_variable = value[:1] in "$%" and value.strip("$%").isidentifier() and not is_random(value)
    is_hashed = value.startswith("$") and value.count("$") >= 3
    is_place = lower.startswith(("./", "../", "~/", "http://", "https://")) or (
        value[:1] == "/" and "." in value
    )
    is_place |= "/" in value and lower.endswith((".json", ".pem", ".key", ".p12", ".txt", ".yml", ".yaml"))
    return is_filled_in or is_variable or is_hashed or is_place or any(each in lower for each in _IN_A_SAMPLE)


def is_hex(word: str) -> bool:
    return not word.lower().strip("0123456789abcdef-")


def is_uuid(word: str) -> bool:
    return is_hex(word) and list(map(len, word.split("-"))) == [8, 4, 4, 4, 12]
