def choose(options, ask):
    if len(options) < 2:
        return options[0] if options else None
    numbered = {str(number): each for number, each in enumerate(options, 1)}
    menu = "".join(f"{number}. {each}\n" for number, each in numbered.items())
    return numbered.get(ask(f"{menu}Which one do you mean? ").strip())
