"""Disease names as text: when two are spelt alike, and when a small difference makes another disease."""

import re
import unicodedata
from functools import lru_cache

_ROMAN = {
    numeral: str(number)
    for number, numeral in enumerate(
        ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii"), 1
    )
}
_NUMERAL = "|".join(sorted(_ROMAN, key=len, reverse=True))
_NUMBERED = re.compile(rf"\b(type|factor|stage|class|grade|group) ({_NUMERAL})([abc]?)\b")
_SYMBOLS = {"α": " alpha ", "β": " beta ", "γ": " gamma ", "δ": " delta ", "+": " positive ", "&": " and "}
_SYMBOLS |= {"<": " under ", ">": " over ", "↑": " increased ", "↓": " decreased "}
_SYMBOL = re.compile("|".join(map(re.escape, _SYMBOLS)))
_BRITISH = re.compile(r"a(?=em|etiol|ediat|esth|ecum|ecal|ecol)|o(?=edem|esoph|estro|eliac)|(?<=rrh)o(?=ea)|(?<=tumo)u")
_HEDGE = re.compile(r"^(?:(?:a|an|the|possible|possibly|probable|probably|likely|suspected|presumed) )+(?=\w{2})")
_GLOSS = re.compile(r"\s*(?:\([^()]*\)|\[[^\[\]]*\])")
_DENIAL = re.compile(
    r"^\W*(not|no|unlikely|no evidence of|ruled out|neither)\s"
    r"|[(,:–—-] ?(very |highly |now )?(unlikely|ruled out|excluded|not (likely|supported|present))\W*$",
    re.I,
)
_OPPOSITE_WORDS = (
    ("acute", "subacute", "chronic"),
    ("primary", "secondary", "tertiary"),
    ("left", "right"),
    ("upper", "lower"),
    ("anterior", "posterior"),
    ("superior", "inferior"),
    ("medial", "lateral"),
    ("proximal", "distal"),
    ("central", "peripheral", "nephrogenic"),
    ("benign", "malignant"),
    ("congenital", "acquired"),
    ("dominant", "recessive"),
    ("positive", "negative"),
    ("stable", "unstable"),
    ("typical", "atypical"),
    ("direct", "indirect"),
    ("complete", "incomplete", "partial"),
    ("major", "minor"),
    ("small", "large"),
    ("open", "closed", "closure"),
    ("systolic", "diastolic"),
    ("stenosis", "regurgitation"),
    ("acidosis", "alkalosis"),
    ("nephritic", "nephrotic"),
    ("stemi", "nstemi"),
    ("increased", "decreased"),
    ("deficiency", "excess", "toxicity"),
    ("alpha", "beta", "gamma", "delta"),
    ("first", "second", "third"),
)
_OPPOSITE_PREFIXES = (
    ("hyper", "hypo"),
    ("micro", "macro"),
    ("tachy", "brady"),
    ("intra", "extra"),
    ("pre", "post"),
    ("epi", "sub"),
    ("poly", "oligo"),
)
_QUALIFIERS = frozenset(word for group in _OPPOSITE_WORDS for word in group)
_GENERIC = frozenset(("disease", "syndrome", "disorder", "type", "of", "the", "with", "to", "and", "deficiency"))


@lru_cache(maxsize=2048)
def normalise(text: str) -> str:
    """Without case, accents, punctuation, possessives, British spellings or a leading "possible"."""
    text = text.casefold()
    if not text.isascii():
        text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    text = _SYMBOL.sub(lambda symbol: _SYMBOLS[symbol[0]], re.sub(r"['’]s\b", "", text))
    text = _BRITISH.sub("", " ".join(re.findall(r"[^\W_]+", text)))
    return _HEDGE.sub("", _NUMBERED.sub(lambda found: f"{found[1]} {_ROMAN[found[2]]}{found[3]}", text))


def head(name: str) -> str:
    """The name without what is in brackets."""
    return _GLOSS.sub("", _GLOSS.sub("", name)).strip() or name


@lru_cache(maxsize=2048)
def spellings(name: str) -> frozenset[str]:
    """The name whole, without its gloss, and as its gloss where one abbreviates the other."""
    found = {normalise(name), normalise(head(name))}
    if gloss := _GLOSS.search(name):
        short, long = sorted((normalise(head(name)), normalise(gloss[0])), key=len)
        if len(short) > 1 and short == "".join(word[0] for word in long.split()):
            found |= {short, long}
    return frozenset(found)


def is_denial(name: str) -> bool:
    return bool(_DENIAL.search(name))


def mentions(text: str, name: str) -> bool:
    words = normalise(head(name))
    return bool(words) and f" {words} " in f" {normalise(text)} "


def markers(name: str) -> frozenset[str]:
    """The numbers and type letters in a name."""
    words = (_ROMAN.get(word, word) for word in normalise(name).split())
    marks = (word for word in words if len(word) == 1 or any(map(str.isdigit, word)))
    return frozenset(piece for mark in marks for piece in re.findall(r"\d+|\D+", mark))


@lru_cache(maxsize=2048)
def conflict(first: str, second: str) -> str | None:
    """Why two names that look alike are different diseases, if they are."""
    one, other = (set(normalise(name).replace("non ", "non").split()) for name in (first, second))
    only_one, only_other = one - other, other - one
    for word in sorted(only_one):
        if opposite := sorted(_opposites(word) & only_other):
            # "Cobalamin deficiency" and "nitrous oxide toxicity" differ in far more, and may be one thing.
            if word not in _QUALIFIERS or one & other - _GENERIC or len(only_one) == len(only_other) == 1:
                return f"opposites: {word} and {opposite[0]}"
    marks, other_marks = markers(first), markers(second)
    # Unalike names can differ in a number and be one disease: hemophilia A is factor 8 deficiency.
    stems, other_stems = ({word[:5] for word in words if not markers(word)} for words in (one, other))
    alike = stems == other_stems or stems & other_stems - {word[:5] for word in _GENERIC}
    if alike and marks - other_marks and other_marks - marks:
        return "they differ in a number or a type letter"
    return None


def _opposites(word: str) -> set[str]:
    found = {other for group in _OPPOSITE_WORDS if word in group for other in group}
    for group in _OPPOSITE_PREFIXES:
        found |= {other + word.removeprefix(prefix) for prefix in group if word.startswith(prefix) for other in group}
    return (found | {f"non{word}", word.removeprefix("non")}) - {word}
