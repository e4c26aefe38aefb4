def result_of(call, functions):
    if call.name not in functions:
        return f"Error: there is no tool called {call.name}. Use one of {list(functions)}."
    try:
        return functions[call.name](**call.arguments)
    except Exception as error:
        return f"Error: {error}"


def answer_all(calls, functions):
    return [call.answer(result_of(call, functions)) for call in calls]
