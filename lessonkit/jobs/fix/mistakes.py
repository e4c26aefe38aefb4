"""Mistakes that programmers often make, as one table of edits (mutation-based repair)."""

HINTED = 2.0  # An error points to this edit. It goes first.
LUCKY = 0.3  # It turns a decision round, so it passes a weak test by luck as often as rightly.

# Where in the code a row applies, by the kind of the node above and its field.
ANYWHERE: set[str] = set()
CONDITION = {"If.test", "While.test", "IfExp.test", "BoolOp.values"}
VALUE = {"Return.value", "Assign.value", "FormattedValue.value", "Tuple.elts", "Dict.values"}
INDEX = {"Slice.lower", "Slice.upper", "Subscript.slice"}
TWO_ARGUMENTS = {"two arguments"}
STATEMENT = {"Expr.value"}

# Each row is: where, what was written, what may have been meant, and how likely that is.
# A, B and C stand for any code, and V for a value that is looked up or comes from a call.
# UNSET stands for a first value for an attribute that an error misses, as in `count = 0`.
MISTAKES: dict[str, list[tuple[set[str], str, list[str], float]]] = {
    "a comparison": [
        (ANYWHERE, "A < B", ["A <= B"], 1.0),
        (ANYWHERE, "A <= B", ["A < B"], 1.0),
        (ANYWHERE, "A > B", ["A >= B"], 1.0),
        (ANYWHERE, "A >= B", ["A > B"], 1.0),
        (ANYWHERE, "A is B", ["A == B"], 0.6),
        (ANYWHERE, "A is not B", ["A != B"], 0.6),
    ],
    "the opposite": [
        (ANYWHERE, "A < B", ["A > B"], LUCKY),
        (ANYWHERE, "A > B", ["A < B"], LUCKY),
        (ANYWHERE, "A <= B", ["A >= B"], LUCKY),
        (ANYWHERE, "A >= B", ["A <= B"], LUCKY),
        (ANYWHERE, "A == B", ["A != B"], LUCKY),
        (ANYWHERE, "A != B", ["A == B"], LUCKY),
        (ANYWHERE, "A and B", ["A or B"], LUCKY),
        (ANYWHERE, "not A", ["A"], LUCKY),
        (ANYWHERE, "True", ["False"], LUCKY),
        (ANYWHERE, "False", ["True"], LUCKY),
    ],
    "an operator": [
        (ANYWHERE, "A + B", ["A - B"], 0.6),
        (ANYWHERE, "A - B", ["A + B", "B - A"], 0.6),
        (ANYWHERE, "A * B", ["A / B", "A + B"], 0.4),
        (ANYWHERE, "A / B", ["A // B", "A * B", "B / A"], 0.5),
        (ANYWHERE, "A // B", ["A / B", "A % B"], 0.5),
        (ANYWHERE, "A += B", ["A -= B", "A = B"], 0.5),
        (ANYWHERE, "A -= B", ["A += B"], 0.5),
        (ANYWHERE, "A or B", ["A and B"], 0.45),
    ],
    "a bound": [
        (ANYWHERE, "A + 1", ["A"], 0.6),
        (ANYWHERE, "A - 1", ["A"], 0.6),
        (ANYWHERE, "range(A)", ["range(A + 1)", "range(A - 1)"], 0.55),
        (ANYWHERE, "range(A, B)", ["range(A, B + 1)", "range(A, B - 1)", "range(B)"], 0.55),
        (ANYWHERE, "A[B:]", ["A"], 0.4),
        (ANYWHERE, "A[:B]", ["A"], 0.4),
        (INDEX, "V", ["V + 1", "V - 1"], 0.5),
    ],
    "empty taken for missing": [
        (ANYWHERE, "A.get(B) or C", ["A.get(B, C)"], 0.9),
        (VALUE, "A or B", ["B if A is None else A"], 0.8),
        (CONDITION, "not A", ["A is None"], 0.8),
        (CONDITION, "A is None", ["not A"], 0.6),
        (CONDITION, "A is not None", ["A"], 0.6),
        (CONDITION, "V", ["V is not None"], 0.8),
    ],
    "a small number": [
        (ANYWHERE, "0", ["1", "-1"], 0.5),
        (ANYWHERE, "1", ["2", "0"], 0.5),
        (ANYWHERE, "2", ["3", "1"], 0.5),
    ],
    "the arguments": [
        (TWO_ARGUMENTS, "A, B", ["B, A", "A"], 0.55),
    ],
    "a missing conversion": [
        (VALUE, "V", ["int(V)", "float(V)", "str(V)", "list(V)", "abs(V)"], 0.4),
        (VALUE, "V", ["V.strip()", "V.lower()"], 0.4),
    ],
    "a missing step": [
        (ANYWHERE, "self.A = B", ["self.A = B\nself.UNSET"], HINTED),
        (STATEMENT, "A.B()", ["A = A.B()"], 0.5),
        (STATEMENT, "A", ["return A"], 0.4),
        (ANYWHERE, "break", ["continue"], 0.5),
        (ANYWHERE, "continue", ["break"], 0.5),
    ],
}
