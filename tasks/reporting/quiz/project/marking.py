def same_answer(given, expected):
    return given.strip().casefold() == expected.casefold()


def score(questions, answers):
    correct = 0
    for question, answer in zip(questions, answers):
        if same_answer(answer, question["answer"]):
            correct += 1
        return correct
