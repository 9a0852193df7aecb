"""SentencePiece's table of replacements, applied as Hugging Face's `tokenizers` applies it.

SentencePiece replaces the longest match at each place. `tokenizers` replaces a grapheme of under
six bytes whole, by its shortest match, and any other character by character.
"""

import base64
import dataclasses

import numpy as np
import tensorflow as tf

from after_tf.tokenizers import characters, rows
from after_tf.tokenizers.string_table import StringTable

_LONGEST_BYTES, _LONGEST_CHARACTERS = 5, 3


@dataclasses.dataclass
class CharacterMap:
    """`table` is a `precompiled_charsmap`, in base 64."""

    table: str

    def __post_init__(self) -> None:
        replacements = _entries(base64.b64decode(self.table))
        self._keys = StringTable(list(replacements))
        self._values = tf.constant(list(replacements.values()))
        self._character = f"[{characters.pattern_of(key for key in replacements if len(key) == 1)}]"
        self._grapheme = rf"[^\p{{Cc}}\p{{Cf}}\p{{Zl}}\p{{Zp}}]?[{characters.pattern('extender')}]+"

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        # Nothing in a replacement is itself replaced, so the second pass changes only the rest.
        texts = self._replace(texts, f"{self._grapheme}|{self._character}", _LONGEST_CHARACTERS)
        return self._replace(texts, self._character, 1)

    def _replace(self, texts: tf.Tensor, pattern: str, longest: int) -> tf.Tensor:
        """Replaces each short match of the pattern whose first `longest` or fewer are a key."""
        pieces = rows.cut(tf.strings.regex_replace(texts, pattern, rows.CUT + rb"\0" + rows.CUT))
        replaced, is_short = pieces.values, tf.strings.length(pieces.values) <= _LONGEST_BYTES
        for count in range(longest, 0, -1):
            entry, found = self._keys.find(tf.strings.substr(pieces.values, 0, count, "UTF8_CHAR"))
            replaced = tf.where(found & is_short, tf.gather(self._values, entry), replaced)
        return tf.strings.unsorted_segment_join(replaced, rows.row_ids(pieces), tf.size(texts))


def _entries(table: bytes) -> dict[str, str]:
    """Those with short keys. The table is a size, a trie of Darts-clone, and the replacements."""
    end = 4 + int.from_bytes(table[:4], "little")
    units = np.frombuffer(table[4:end], "<u4").astype(np.int64)
    offsets = (units >> 10) << ((units & 0x200) >> 6)
    labels, entries = np.arange(1, 256), {}
    keys, nodes = [b""], offsets[:1]
    for _ in range(_LONGEST_BYTES):
        children = nodes[:, None] ^ labels
        parents, chosen = np.nonzero(units[children] & 0x800000FF == labels)
        children = children[parents, chosen]
        keys = [keys[p] + bytes([label]) for p, label in zip(parents, labels[chosen], strict=True)]
        nodes = children ^ offsets[children]
        for leaf in np.flatnonzero(units[children] & 0x100):
            start = end + (units[nodes[leaf]] & 0x7FFFFFFF)
            entries[keys[leaf].decode()] = table[start : table.index(0, start)].decode()
    return entries
