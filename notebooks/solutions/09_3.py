import re


def dropped(turns, summary):
    # Compare words with words: "5" is in the text "50", but it is not the same fact.
    said = {word for question, _ in turns for word in re.findall(r"[\w-]+", question)}
    kept = set(re.findall(r"[\w-]+", summary))
    return {word for word in said - kept if re.search(r"[\d_-]", word)}
