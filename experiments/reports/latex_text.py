"""Any text as LaTeX that pdflatex sets with its default fonts."""

import re
import unicodedata

_SYMBOLS = {
    **{character: f"\\{character}" for character in "&%#_{}"},
    "$": r"$\$$",  # the text font's is a bitmap in small TeX installations
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    # After a line break, these would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "↓": r"$\downarrow$",
    "↑": r"$\uparrow$",
    "°": r"$^\circ$",
    "₁": "$_1$",
    "₂": "$_2$",
    "₃": "$_3$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{MINUS SIGN}": "$-$",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa mu nu xi pi rho sigma tau phi chi psi omega"
_SYMBOLS |= {unicodedata.lookup(f"GREEK SMALL LETTER {name}"): f"$\\{name}$" for name in _GREEK.split()}
_SYMBOLS["λ"] = r"$\lambda$"  # Unicode spells its name without the b
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u030a": "r", "\u030c": "v"}
_ACCENTS["\u0327"] = "c"

LONGEST_UNBROKEN = 30  # characters
BREAK = r"\hskip0pt plus.2pt{}"


def escape_latex(text: str, breakable: bool = False) -> str:
    """A character that the fonts lack is written as its code, such as [U+6DF1].

    Args:
        breakable: For a paragraph, in which a long word has to break to stay within the margins.
    """
    words = unicodedata.normalize("NFC", text).split()
    return " ".join(_word(word, breakable) for word in words)


def _word(word: str, breakable: bool) -> str:
    characters = [_character(character) for character in word]
    if word.startswith("'"):
        characters[0] = "{`}"  # an opening quote
    if breakable and (len(word) > LONGEST_UNBROKEN or any("U+" in character for character in characters)):
        return BREAK.join(characters)
    escaped = "".join(characters)
    return re.sub("-(?=-)", "-{}", escaped) if "--" in word else escaped  # two hyphens would become a dash


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isascii() and character.isprintable():
        return character
    decomposed = unicodedata.normalize("NFD", character)
    letter, marks = decomposed[0], decomposed[1:]
    if letter.isascii() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"
