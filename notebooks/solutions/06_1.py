import re


def without_thinking(text):
    # `.*?` stops at the first closing tag, and `\Z` stands in for one that never came.
    return re.sub(r"<think>.*?(</think>|\Z)", "", text, flags=re.DOTALL).strip()
