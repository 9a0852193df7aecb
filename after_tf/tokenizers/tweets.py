"""What Nevalainen (2020) takes out of a tweet, in patterns for both `re` and TensorFlow."""

import re

LINKS = (r'(?i)\b(https?://|www\.)[^\s"<>' + "\v\u00a0\u2000-\u200a\u3000]+", "URL")
NAMES = (r"\B@\w+", "MENTION")


def normalize_tweet(text: str) -> str:
    for pattern, replacement in (LINKS, NAMES):
        text = re.sub(pattern, replacement, text, flags=re.ASCII)
    return text
