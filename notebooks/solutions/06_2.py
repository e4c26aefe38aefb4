import ast


def python_call(text):
    try:
        match ast.parse(text.strip(), mode="eval").body:
            case ast.Call(func=ast.Name(name), args=[], keywords=keywords):
                # literal_eval takes plain values only, and raises ValueError on code.
                return name, {each.arg: ast.literal_eval(each.value) for each in keywords}
    except (SyntaxError, ValueError):
        pass
    return None
