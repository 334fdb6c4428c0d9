"""Find the subtitles that a question quotes."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from lvb_fast.dataset import Cue
from lvb_fast.selection.selector import Query

# An apostrophe inside a word neither opens nor closes a quotation.
_QUOTATION = re.compile(
    r"""["\u201c]([^"\u201c\u201d]{1,1000})["\u201d]"""
    r"""|(?<!\w)['\u2018]((?:[^'\u2018\u2019]|['\u2019](?=\w)){1,1000})['\u2019](?!\w)"""
)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_ABOUT_SUBTITLES = re.compile("subtitle|caption", re.IGNORECASE)
# Quotations are often mistyped or cut mid-word.
_SHARE_OF_WORDS = 0.6


def without_quotations(text: str) -> str:
    return _QUOTATION.sub("", text)


class Transcript:
    """A subtitle track as one run of words, since a quotation may span several cues."""

    def __init__(self, cues: Sequence[Cue]) -> None:
        self._cue_of_word: list[Cue] = []
        self._places: dict[str, list[int]] = defaultdict(list)
        for cue in sorted(cues, key=lambda cue: cue.start):
            for word in _words(cue.text):
                self._places[word].append(len(self._cue_of_word))
                self._cue_of_word.append(cue)

    def quoted_by(self, query: Query) -> list[list[Cue]]:
        """For each quotation that is found, the cues that hold its best matches."""
        found = self._find_each(_quotations(query.question))
        if found or not _ABOUT_SUBTITLES.search(query.question):
            return found
        # "Which subtitles appear with...": the options are the quotations.
        return self._find_each(q for text in query.candidates for q in _quotations(text) or [text])

    def _find_each(self, quotations: Iterable[str]) -> list[list[Cue]]:
        return [cues for text in dict.fromkeys(quotations) if (cues := self._find(_words(text)))]

    def _find(self, words: Sequence[str]) -> list[Cue]:
        # Each word votes for the places at which the quotation would start.
        hits = [(p - i, p) for i, word in enumerate(words) for p in self._places.get(word, ())]
        votes = Counter(start for start, _ in hits)
        best = max(votes.values(), default=0)
        if best < _SHARE_OF_WORDS * len(words):
            return []
        return list(dict.fromkeys(self._cue_of_word[p] for at, p in hits if votes[at] == best))


def _quotations(text: str) -> list[str]:
    return [double or single for double, single in _QUOTATION.findall(text)]


def _words(text: str) -> list[str]:
    return _WORD.findall(html.unescape(text).casefold())
