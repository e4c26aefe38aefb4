import ast


def worth_testing(original, samples):
    # A syntax tree has no comments and no spacing.
    seen, kept = {ast.dump(ast.parse(original))}, []
    for code in samples:
        try:
            tree = ast.dump(ast.parse(code))
        except SyntaxError:
            continue
        if tree not in seen:
            seen.add(tree)
            kept.append(code)
    return kept
