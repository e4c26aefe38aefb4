"""Secrets stay away from the model and out of the working copy. Ordinary code stays readable."""

import json
import random

import pytest
from scripted import call, say

from lessonkit import (
    Chat,
    Confinement,
    Sandbox,
    ToolError,
    ask,
    edit_tools,
    file_tools,
    fix,
    run_pytest,
)
from lessonkit.patching.workspace import Workspace
from lessonkit.project.masking import masked, masked_output
from lessonkit.project.masks import Masks
from lessonkit.project.repository import git
from lessonkit.project.secrets import has_secret_name, secret_files, secrets_in

TOKEN = "made-up-heron-7731"
LONG = "madeUp0" * 6
QUESTION = "Which database host and port do we use?"
APP = 'def connect():\n    """Connect to the database host and port."""\n    return "larch-64"\n'
YAML = f"database:\n  host: db\n  port: 5432\n  password: {TOKEN}\n"


def sent(endpoint):
    return json.dumps([request["messages"] for request in endpoint.requests])


@pytest.mark.parametrize(
    "path",
    [
        "secrets.toml",
        ".streamlit/secrets.toml",
        "credentials.json",
        "config/credentials",
        "prod.env",
        "client_secret_12.apps.json",
        "service-account.json",
        "k8s/db-secret.yaml",
        "secrets/db_password",
        "terraform.tfstate",
        "prod.tfvars",
        ".pgpass",
        ".kube/config",
        "tls.PEM.",
        "tls.pem::$DATA",
    ],
)
def test_a_secret_by_convention(path):
    assert has_secret_name(path)


@pytest.mark.parametrize(
    "path",
    [
        "secrets.py",
        "app/secrets/",
        "app/secrets/vault.py",
        "credentials.ts",
        "docs/secrets.md",
        "env.py",
        "secretary.json",
        "credentials.schema.json",
        "keys.py",
        "docs/passwords.txt",
        ".github/ci.yml",
        ".gitignore",
    ],
)
def test_an_ordinary_file(path):
    assert not has_secret_name(path)


CREDENTIALS = [
    ("a.yaml", "password: {}", "hunter"),
    ("a.yaml", "  - DB_PASS={}  # ours", "p@ss;w&rd"),
    ("a.yaml", "passphrase: {}", "correct horse battery"),
    ("a.toml", 'client_secret = "{}"', "supersecret"),
    ("a.ini", "api_key={}", TOKEN),
    ("a.json", '{{"host": "db", "apiKey": "{}", "port": 1}}', TOKEN),
    ("a.xml", "<password>{}</password>", "hunter2"),
    ("a.sh", "export STRIPE_KEY={}", TOKEN),
    ("a.py", 'SECRET_KEY: str = "{}"', "django-insecure-$x(%^&*+1"),
    ("a.py", "connect(user='me', password='{}')", "hunter2"),
    ("a.py", 'os.environ.get("DB_PASSWORD", "{}")', TOKEN),
    ("a.py", 'config["token"] = "{}"', TOKEN),
    ("a.py", 'DSN = "host=db password={} port=1"', TOKEN),
    ("a.py", 'URL = "postgres://me:{}@db/shop"', "hun@ter"),
    ("a.py", "SECRET_KEY = (\n    '{}'\n)", "^%(x1$" + LONG),
    ("a.py", "env(\n    'DB_PASSWORD',\n    default='{}',\n)", "hunter2"),
    ("a.py", "os.environ.get('DB_PASSWORD') or '{}'", "hunter2"),
    ("a.py", "password: str | None = SecretStr('{}')", "hunter2"),
    ("a.py", "API_KEY_PROD = '{}'", LONG),
    ("a.yml", "MYSQL_ROOT_PASSWORD: {}", "my-secret-pw"),
    ("a.yml", "- name: DB_PASSWORD\n  value: {}", "hunter"),
    ("a.yml", "command: redis-server --requirepass {}", "hunter2"),
    ("Dockerfile.prod", "ENV DB_PASSWORD={}", "hunter"),
    ("a.sql", "CREATE USER me WITH PASSWORD '{}';", "hunter"),
    ("a.js", "headers = {{Authorization: 'Bearer {}'}}", LONG),
    ("a.go", 'client := New("{}")', "ghp_" + LONG),
    ("a.md", "Use {} for now.", "AKIA" + "MADEUP00" * 2),
    ("a.ipynb", r'"password = \"{}\"\n",', TOKEN),
    ("a.txt", "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----", LONG),
    ("a.json", r'"-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----\n"', LONG),
]


@pytest.mark.parametrize(("path", "line", "value"), CREDENTIALS)
def test_a_credential_is_masked_and_nothing_else(path, line, value):
    assert Masks().put_on(line.format(value), path) == line.format("<masked-1>")


ORDINARY = [
    ("a.py", 'password = request.form["password"]'),
    ("a.py", "def login(user, password: str = None, token=token2):"),
    ("a.py", "if password == password2 and len(password) < 8:"),
    ("a.py", 'PASSWORD_FIELD, password = "pw", os.environ["DB_PASSWORD"]'),
    ("a.py", 'labels = {"password": "Enter your password", "secret": "new_secret"}'),
    ("a.py", 'token = "IDENTIFIER"; eos_token = "<|end2024|>"; sort_key = "line_12345"'),
    ("a.py", '{"secret": V1Secret.from_dict(obj), "token": DATA_BASE64}'),
    ("a.py", 'fields = ["USER", "PASSWORD", "HOST"]; password = input("Password: ")'),
    ("a.py", 'url = f"postgres://{user}:{password}@{host}:5432"; password = f"{a}{b}"'),
    ("a.py", "SORT_KEY = 'address_line_12'; S3_KEY = 'exports/2024/report.csv'"),
    ("a.py", "errors = {'password': 'too_short'}; first_pass = 'tokenize'"),
    ("a.py", "if kind == 'password': shown = 'text'"),
    ("a.js", "type = hide ? 'password' : 'text'"),
    ("a.yaml", "password: ${DB_PASSWORD}\ntoken: ${{ secrets.TOKEN }}\nid-token: write"),
    ("a.yaml", "password: null\nmax_tokens: 12345678\nsecret: /run/secrets/db"),
    ("a.md", "Your password: choose a long one. See https://example.org:8080/a@b."),
]


@pytest.mark.parametrize(("path", "text"), ORDINARY)
def test_code_that_only_speaks_of_passwords_is_left_alone(path, text, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # It holds this very text.
    assert masked(text, path) == masked_output(text) == text


@pytest.mark.parametrize("seed", range(20))
def test_masks_come_off_exactly_after_any_edit_of_whole_lines(seed):
    chance = random.Random(seed)
    rows = [f"password: made-up-{chance.randrange(4)}", "host: db", "note: <masked-1>"]
    rows = [chance.choice(rows).replace("up", f"up{n % 3}") for n in range(12)]
    old = "\n".join(rows)
    masks = Masks()
    shown, order = masks.put_on(old, "a.yaml").split("\n"), chance.sample(range(12), 9)
    assert "made-up" not in "".join(shown)
    new = "\n".join(shown[n] for n in order)
    assert masks.take_off(new, old, "a.yaml") == "\n".join(rows[n] for n in order)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_edit_never_writes_the_mask_or_brings_the_value_to_light(project, encoding):
    def saved(text):
        return text.replace("\n", "\r\n").encode(encoding)

    root = project({"app.yaml": saved(YAML)})
    write, edit = edit_tools(sandbox := Sandbox(root))
    shown = file_tools(sandbox)[1]("app.yaml")
    write("app.yaml", shown.replace("5432", "1"))
    edit("app.yaml", "1\n  password: <masked-1>", "2\n  password: <masked-1>")
    for path, content in [
        ("app.yaml", shown.replace("password", "note")),
        ("app.yaml", shown.replace("<masked-1>", "<masked>")),
        ("other.yaml", shown),
    ]:
        with pytest.raises(ToolError, match="stands for a credential"):
            write(path, content)
    assert TOKEN not in edit.run({"path": "app.yaml", "old": "pasword: x", "new": ""}).text
    assert (root / "app.yaml").read_bytes() == saved(YAML.replace("5432", "2"))


@pytest.mark.parametrize("rule", ["top", "exclude", "user", "setting", "own", "no repository"])
@pytest.mark.slow
def test_what_git_ignores_is_shown_only_when_named(project, endpoint, monkeypatch, tmp_path, rule):
    top = project({"api/app.py": APP, "api/conf/local.yaml": "database host and port: alder-29"})
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    if rule != "no repository":
        git(top, "init", "-q")
    if rule == "setting":
        git(top, "config", "core.excludesFile", str(tmp_path / "mine"))
    places = {"top": top / ".gitignore", "exclude": top / ".git/info/exclude"}
    places |= {"user": tmp_path / "git/ignore", "setting": tmp_path / "mine"}
    (file := places.get(rule, top / "api/.gitignore")).parent.mkdir(exist_ok=True)
    file.write_text("local.*\n")
    endpoint.play(call("read_file", path="conf/local.yaml"), call("search_code", pattern="host"))
    run = ask(QUESTION, top / "api", endpoint.model(), strategy="loop")
    assert "larch-64" in sent(endpoint) and "alder-29" not in sent(endpoint)
    assert "Git ignores" in run.calls[0].result
    with Workspace(top / "api") as copy:
        assert "conf/local.yaml" not in copy.sandbox.files()
    ask("What is in conf/local.yaml?", top / "api", endpoint.model(), strategy="guided")
    assert "alder-29" in sent(endpoint)


def test_a_tracked_file_and_a_project_in_an_ignored_folder_are_not_ignored(project):
    files = [".gitignore", "build/a.py", "build/b.py", "mine/app/c.py", "mine/app/d.log"]
    root = project(dict.fromkeys(files, "build/\nmine/\n*.log\n"))
    git(root, "init", "-q")
    git(root, "add", "--force", "build/a.py")
    assert Sandbox(root).files() == [".gitignore", "build/a.py"]
    assert Sandbox(root / "mine/app").files() == ["c.py"]


def test_instructions_that_git_ignores_are_still_sent(project, endpoint):
    ask(QUESTION, project({".gitignore": "AGENTS.md", "AGENTS.md": "larch-64"}), endpoint.model())
    assert "larch-64" in sent(endpoint)


def test_evidence_tools_and_named_files_are_masked(project, endpoint):
    code = f"def connect(password='{TOKEN}'):\n    return 'database host and port'\n"
    root = project({"app.yaml": YAML, "db.py": code, "secrets.toml": "host = 'alder-29'"})
    endpoint.play(
        call("read_file", path="app.yaml"),
        call("search_code", pattern="password"),
        call("search_code", pattern="heron"),
        call("read_definition", name="connect"),
        call("search_docs", query="database password"),
        call("read_file", path="secrets.toml"),
    )
    run = ask(QUESTION, root, endpoint.model(), strategy="loop")
    ask(QUESTION, root, endpoint.model(), files={"x.yaml": YAML})
    assert "5432" in run.preface and run.calls[2].result.startswith("No file")
    assert TOKEN not in sent(endpoint) and "alder-29" not in sent(endpoint)


def test_a_commands_output_is_masked_and_it_cannot_write_a_mask(project, endpoint, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "made-up-wren-4410")
    show = "import os; print(os.environ['DEPLOY_TOKEN'], open('a.yaml').read())"
    root = project({"a.yaml": "password: hunter\nport: 1", "show.py": show})
    commands = ["python show.py", "echo 'password: <masked-1>' > a.yaml"]
    endpoint.play(*(call("run_command", command=command) for command in commands))
    shown, written = Chat(root, endpoint.model()).say("Go.", lambda approval: True).calls
    assert shown.result == "<masked> password: <masked>\nport: 1" and not written.ok
    assert "hunter" in (root / "a.yaml").read_text()


@pytest.mark.parametrize("strategy", ["guided", "loop"])
@pytest.mark.slow
def test_a_fix_beside_a_credential(project, endpoint, monkeypatch, strategy):
    monkeypatch.setattr("lessonkit.jobs.fix.guided.EDITS_BEFORE_THE_MODEL", 0)
    code = f"def login(n):\n    password = '{TOKEN}'\n    return password[:n] + '?'\n"
    test = "import m\ndef test_a():\n    found = m.login(99)\n    assert found[-1] != '?', found"
    root = project({"m.py": code, "test_m.py": test})
    right = code.replace(" + '?'", "")
    shown = right.replace(TOKEN, "<masked-1>")
    write = call("write_file", path="m.py", content=shown)
    replies = [call("read_file", path="m.py"), write, call("run_tests")]
    if strategy == "guided":
        replies = [say(f"```python\n{shown}```")]
    endpoint.play(*replies, say("APPROVE"))
    assert fix(root, endpoint.model(), strategy=strategy, apply=True, review=True).applied
    assert (root / "m.py").read_text() == right and "heron" not in sent(endpoint)


def test_a_credential_that_pytest_has_shortened(project):
    value = "q8Zr4Lm9Xv2TbN5cd1Wp6Hs3Jf0YaK7e"
    test = "import m\ndef test_a(): assert m.SECRET_KEY == 'x'"
    results = run_pytest(project({"m.py": f"SECRET_KEY = '{value}'", "test_m.py": test}))
    said = results.output + results.tests["test_m.py::test_a"].message
    assert "<masked>...<masked>" in said and value[:5] not in said and value[-5:] not in said


def test_the_copy_has_no_secrets_unless_they_are_allowed(project):
    secrets = {".env": "A=1", "conf/secrets.toml": "", "local.yaml": YAML, ".ssh/config": ""}
    shared = {".env.example": "", "tests/tls.key": "", "ca.pem": "", "app.yaml": YAML}
    shared |= {".gitignore": "local.yaml\n_version.py", "_version.py": "V = 1"}
    root = project(secrets | shared)
    git(root, "init", "-q")
    git(root, "remote", "add", "origin", f"https://me:{TOKEN}@example.org/shop.git")
    git(root, "config", "http.extraHeader", f"X-Own: {TOKEN}")
    (root / ".git/credentials").write_text(TOKEN)
    with Workspace(root) as copy:
        assert [name for name in secrets | shared if (copy.root / name).exists()] == list(shared)
        assert git(copy.root, "remote", "get-url", "origin") == b"https://example.org/shop.git\n"
        history = [file for file in (copy.root / ".git").rglob("*") if file.is_file()]
        assert not [file for file in history if TOKEN.encode() in file.read_bytes()]
    with Workspace(root, confinement=Confinement(allow=[root / ".env"])) as copy:
        assert [name for name in secrets if (copy.root / name).exists()] == [".env"]


def test_the_quick_look_finds_the_same_secret_files(project):
    files = {"app.yml": YAML, "local.yml": YAML, "plain.yml": "port: 1\n", ".env": "A=1\n"}
    root = project(files | {".gitignore": "local.yml\nplain.yml\n", "ca.pem": "a certificate"})
    assert secret_files(root) == secrets_in(root).files == {".git", ".env", "local.yml"}


def test_one_text_is_masked_by_the_kind_of_each_file_that_has_it():
    text = "password = heron\n"
    for _ in range(2):
        assert masked(text, "app.py") == text
        assert masked(text, "app.ini") == "password = <masked>\n"


def test_a_text_is_not_taken_for_another_that_has_the_same_hash():
    text = "password = plover\n"
    twin = text.encode().decode("utf-16-le")  # Python keeps it as the same bytes.
    assert masked(twin, "app.ini") == twin
    assert masked(text, "app.ini") == "password = <masked>\n"
