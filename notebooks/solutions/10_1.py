import re


def numbers(text):
    return {int(digits) for digits in re.findall(r"\b\d+\b", text)}


def marked(diff, sign):
    lines = diff.splitlines()
    return "\n".join(line for line in lines if line[:1] == sign and line[:3] != sign * 3)


def copied_numbers(diff, test):
    return (numbers(marked(diff, "+")) - numbers(marked(diff, "-"))) & numbers(test)
