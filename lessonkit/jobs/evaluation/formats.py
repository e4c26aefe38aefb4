"""What the files of tasks hold. docs/evaluation.md has examples."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, StringConstraints, model_validator

FORMAT = "docs/evaluation.md describes the format, and the course's tasks folder has examples."

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Place = Annotated[str, StringConstraints(pattern=r"^.+:\d+-\d+$")]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Bug(Entry):
    """A task.toml."""

    version: int
    report: Text
    file: Text
    lines: list[PositiveInt] = Field(min_length=1)
    kind: str = ""
    tests: list[Text] = []  # in a task with a real fix: the failing tests that the agent is given
    python: str = ""


class Question(Entry):
    name: Text
    ask: Text
    expect: list[Text | list[Text]] = Field(min_length=1)  # Of an inner list, any one will do.
    kind: str = ""  # This and `source` are only notes.
    source: str = ""
    package: str | None = None  # Such as click==8.1.7, in place of the file's project.
    follows: str | None = None  # The name of the question that comes before it in a conversation.
    places: list[Place] = []  # Where the answer stands, as in "settings.py:3-3".


class Request(Entry):
    """A change to ask for. Its `repr` is in saved fingerprints, so later keys stay out of that."""

    name: str
    kind: str
    release: str
    file: str = ""
    function: str = ""
    request: str
    check: str = ""  # Python statements that must run without an error, or `check_file`'s text.
    sabotage: str = ""  # Added to the end of `file`, it must make a new test fail.
    mentions: list[str] = []  # Patterns that the docstring of `function` must hold.
    right: str = ""  # An answer that the judge must pass, and one that it must fail.
    wrong: str = ""
    tested: bool = Field(False, repr=False)  # A test must fail without the change to the code.
    test_command: str = Field("", repr=False)  # In place of pytest. It runs `check_file` too.
    check_file: str = Field("", repr=False)
    solution: list[tuple[str, str, str]] = Field([], repr=False)  # A file, old text and new text.

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if not (self.check or (self.file and (self.sabotage or self.mentions))):
            raise ValueError(f"{self.name} needs `check`, or `file` and `sabotage` or `mentions`")
        if bool(self.test_command) != bool(self.check_file):
            raise ValueError(f"{self.name} needs both `test_command` and `check_file`, or neither")
        return self


class RealBug(Entry):
    release: str = Field(pattern=r"^\w[\w.-]*==\d[\w.+!-]*$")
    before: str  # the version to take the function from
    file: str
    function: str = Field(pattern=r"^[\w.]+$")
    tests: list[str] = Field(min_length=1)  # the ones that then fail


class Questions(Entry):
    version: int
    project: str | None = None
    questions: list[Question] = Field(min_length=1)

    @model_validator(mode="after")
    def _are_in_order(self) -> Self:
        names = set()
        for each in self.questions:
            if each.name in names:
                raise ValueError(f"two questions are named {each.name}")
            if each.follows and each.follows not in names:
                raise ValueError(f"{each.name} follows {each.follows}, which isn't above it")
            names.add(each.name)
        return self


class Requests(Entry):
    version: int
    changes: list[Request] = Field(min_length=1)


class Releases(Entry):
    version: int
    bugs: list[RealBug] = Field(min_length=1)
