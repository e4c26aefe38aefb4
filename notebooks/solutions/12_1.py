import re


def gives_number(answer, number):
    return set(re.findall(r"\d+(?:\.\d+)?", answer)) == {str(number)}
