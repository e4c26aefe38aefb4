from marking import score

PASS_SHARE = 0.6


def verdict(questions, answers):
    correct = score(questions, answers)
    outcome = "passed" if correct >= PASS_SHARE * len(questions) else "try again"
    return f"{correct} of {len(questions)}: {outcome}"
