"""Awkward credentials are masked, whole and alone, and the code that only resembles them is not."""

import random

import pytest

from lessonkit.project.credential_forms import PREFIXES
from lessonkit.project.masking import masked, masked_output
from lessonkit.project.masks import Masks

LONG, HEX = "madeUp0" * 6, "0bad" * 8

# Each row has a file's name and a text, in which VALUE is any password.
PASSWORDS = r"""
a.sh        PGPASSWORD=VALUE psql -h db
a.sh        cd db && MYSQL_PWD=VALUE mysqldump shop
a.sh        export DB_PASSWORD=VALUE; ./run
a.sh        : "${DB_PASSWORD:-VALUE}"
a.sh        docker run -e POSTGRES_PASSWORD=VALUE -p 5432:5432 postgres
a.sh        mysql -u root -pVALUE shop
a.sh        mysqldump -u root \⏎  -p'VALUE' shop
a.sh        mysql --password=VALUE shop
a.sh        curl -s -u me:VALUE https://example.org
a.sh        curl --user "me:VALUE" https://example.org
a.sh        sshpass -p VALUE ssh -p 22 me@host
a.sh        docker login -u me -p VALUE example.org
a.sh        echo "VALUE" | docker login -u me --password-stdin
a.sh        redis-cli -h db -a VALUE ping
a.sh        mongosh -u me -p VALUE
a.sh        sqlcmd -U sa -P 'VALUE'
a.sh        ldapsearch -D cn=me -w VALUE
a.sh        htpasswd -bc users me VALUE
a.sh        openssl rsa -passin pass:VALUE -in a.pem
a.sh        keytool -storepass VALUE -list
a.sh        deploy --password VALUE
a.sh        echo "db:5432:shop:me:VALUE" > ~/.pgpass
a.sh        echo machine example.org login me password VALUE > ~/.netrc
a.sh        sqlplus me/VALUE@db
a.sh        smbclient -U me%VALUE //host
a.sh        lftp -u me,VALUE host
a.tf        variable "db_password" {⏎  default = "VALUE"⏎}
a.md        **Password:** VALUE
a.yml       password: &shared VALUE
a.json      {"password":⏎  "VALUE"⏎}
a.conf      psk="VALUE"
a.py        connect("host=db user=me password=VALUE dbname=shop")
a.py        user, password = "me", "VALUE"
a.py        settings.get("password", "VALUE")
a.py        password: str = Field(default="VALUE")
a.py        PASSWORD_DB = f"VALUE"
a.py        ldap.simple_bind_s("cn=me", "VALUE")
A.java      if (password.equals("VALUE")) {
a.yml       password:⏎  VALUE
a.conf      password VALUE
a.bat       set DB_PASSWORD=VALUE
a.ps1       ConvertTo-SecureString "VALUE" -AsPlainText
backup      PGPASSWORD=VALUE pg_dump shop
a.md        Run `PGPASSWORD=VALUE psql` first.
Makefile    DB_PASSWORD ?= VALUE
Makefile    dump:⏎	PGPASSWORD=VALUE pg_dump shop
Dockerfile  ENV DB_PASSWORD VALUE
Dockerfile  ARG DB_PASSWORD=VALUE
Dockerfile  RUN echo 'root:VALUE' | chpasswd
a.yml       - run: PGPASSWORD=VALUE psql -h db
a.yml       - PGPASSWORD=VALUE psql -h db
a.yml       password: >-⏎  VALUE⏎port: 1
a.yml       kind: Secret⏎metadata:⏎  name: db⏎data:⏎  url: VALUE⏎type: Opaque
a.yml       ansible_become_pass: VALUE
a.conf      requirepass VALUE
a.ini.dist  password = VALUE
a.json      {"name": "DB_PASSWORD", "value": "VALUE"}
a.json      {"Default": "Server=db;User Id=me;Password=VALUE;Encrypt=true"}
a.xml       <add key="DbPassword" value="VALUE"/>
a.xml       <user name="me" password="VALUE"/>
a.xml       <property name="connection.password">VALUE</property>
a.xml       <password><![CDATA[VALUE]]></password>
a.plist     <key>Password</key>⏎<string>VALUE</string>
a.py        smtp.login(user, "VALUE")
a.py        smtp.login(⏎    "me@example.org",⏎    "VALUE",⏎)
a.py        requests.get(url, auth=("me", "VALUE"))
a.py        HTTPBasicAuth(os.getenv("USER"), 'VALUE')
a.py        user.set_password("VALUE")
a.py        pwd = "VALUE"
a.py        EXCHANGE_PASSWORD = "VALUE"
a.py        PASSWORD = '''VALUE'''
a.py        run(["sshpass", "-p", "VALUE", "ssh"])
a.py        run(["mysql", "-pVALUE"])
a.py        os.system("PGPASSWORD=VALUE psql")
a.py        connect("DRIVER=x;UID=me;PWD=VALUE")
a.py        URL = "smtp://me@example.org:VALUE@mail"
a.py        URL = "jdbc:mysql://db/shop?user=me&password=VALUE&ssl=true"
a.py        jwt.encode(data, "VALUE")
a.js        auth: { user: "me", pass: "VALUE" }
a.js        const password = process.env.DB_PASSWORD || "VALUE";
a.js        if (password === 'VALUE') {
a.js        btoa("me:VALUE")
a.php       define('DB_PASSWORD', 'VALUE');
a.php       new PDO($dsn, "me", "VALUE");
a.rb        ENV["DB_PASSWORD"] || "VALUE"
A.java      source.setPassword("VALUE");
A.java      properties.put("password", "VALUE");
A.java      DriverManager.getConnection(url, "me", "VALUE");
a.gradle    storePassword "VALUE"
a.cs        new NetworkCredential("me", "VALUE");
a.go        sql.Open("mysql", "me:VALUE@tcp(db)/shop")
a.go        var password string = "VALUE"
a.go        request.SetBasicAuth("me", "VALUE")
a.rs        const PASSWORD: &str = "VALUE";
a.c         #define WIFI_PASSWORD "VALUE"
a.sql       create user me identified by 'VALUE';
"""
# In these, VALUE is random.
TOKENS = r"""
a.sh        curl -H "X-Api-Key: VALUE" https://example.org
a.sh        curl -H "Authorization: Basic VALUE" https://example.org
a.sh        deploy --token VALUE
a.sh        aws configure set aws_secret_access_key VALUE
a.sh        git clone https://VALUE@example.org/shop
a.py        stripe_key = "VALUE"
a.sh        GITHUB_TOKEN=VALUE gh release list
a.py        URL = "https://example.org/map?key=VALUE&zoom=2"
a.py        URL = "https://example.org/a?access_token=VALUE"
a.py        URL = "https://example.org/a?sv=1&sig=VALUE"
a.py        cookies = {"sessionid": "VALUE"}
a.py        headers = {"Ocp-Apim-Subscription-Key": "VALUE"}
a.py        HOOK = "https://discord.com/api/webhooks/123/VALUE"
a.py        HOOK = "https://example.webhook.office.com/webhookb2/VALUE"
a.js        request.setHeader("X-Auth-Token", "VALUE")
a.json      {"auths": {"example.org": {"auth": "VALUE"}}}
a.http      X-Api-Key: VALUE
a.js        fetch("https://example.org/weather?q=Oslo&appid=VALUE")
a.yml       client-key-data: VALUE
a.php       define('NONCE_SALT', 'VALUE');
"""
ORDINARY = r"""
a.sh        mysql -u root -p shop; mkdir -p build; docker run -p 80:80 mysql
a.sh        PGPASSWORD=$DB_PASSWORD psql; mysql -p"$PASSWORD"; sshpass -p "${PASS}" ssh
a.sh        curl -u "$USER:$TOKEN" https://example.org; PASSWORD=$(cat file); PASSWORD=$1
a.sh        docker login -u me --password-stdin example.org
a.sh        DB_PASSWORD=${DB_PASSWORD:-$OTHER}
a.md        Give the --password option, or set PGPASSWORD in your shell.
a.py        smtp.login(user, password); get(url, auth=(user, password))
a.py        parser.add_argument("--password", "-p", help="The password")
a.py        connect(PASSWORD=password, key="name"); form.get("password", "")
a.py        labels = {"password": "Mot de passe", "secret": "This field is empty."}
a.js        fetch(url, {credentials: "same-origin"}); password = password || other
a.py        query = "SELECT 1 FROM users WHERE password = '" + password + "'"
a.php       $query = "SELECT 1 FROM users WHERE password='".$password."'";
a.py        PASS = "\033[92m"; PASS = "PASSED"
a.js        errors.password = "Too short"; routes = {forgotPassword: "/forgot-password"}
a.js        const RESET_PASSWORD = "auth/RESET_PASSWORD"
a.json      {"pbkdf2-password": "1.2.1"}
a.js        hash('secret', 'salt'); t.pass('it works'); typeof password === 'function'
a.yml       secret:⏎  secretName: db⏎password: "{{ vault_password }}"
"""


def rows(table):
    pairs = (row.split(maxsplit=1) for row in table.strip().split("\n"))
    return [(path, text.replace("⏎", "\n")) for path, text in pairs]


def assert_masked(path, text, value):
    masks, true = Masks(), text.replace("VALUE", value)
    shown = masks.put_on(true, path)
    assert shown == text.replace("VALUE", "<masked-1>")
    assert masked(shown, path) == shown
    assert masks.take_off(f"\n{shown}\n", true, path) == f"\n{true}\n"


@pytest.mark.parametrize(("path", "text"), rows(PASSWORDS))
def test_a_password_in_an_awkward_place(path, text):
    for value in ("made-up-heron-7731", "heron2", "Made!up#heron"):
        assert_masked(path, text, value)


@pytest.mark.parametrize(("path", "text"), rows(TOKENS))
def test_a_token_in_an_awkward_place(path, text):
    assert_masked(path, text, LONG)


@pytest.mark.parametrize(
    ("path", "text", "value"),
    [
        ("a.py", 'EMAIL_PASSWORD = "VALUE"', "made upxx abcd efgh"),
        ("a.py", 'connect(password="VALUE")', "my made up pass phrase"),
        ("a.yml", "password: VALUE", "you must make it up"),
        ("a.yml", "password: VALUE", "Made Up Horse 9"),
        ("a.sh", "PGPASSWORD='VALUE' psql", "made up horse"),
        ("a.sh", "PGPASSWORD=VALUE psql", "heron"),
        ("a.py", 'password = "VALUE"', r"made\"up"),
        ("a.py", 'password = "VALUE"', "придумано"),
        ("a.ini", "aws_secret_access_key = VALUE", "madeUp/KEY" * 4),
        ("a.py", 'API_TOKEN = "VALUE"', "madeupheron9"),
        ("a.py", 'SECRET_KEY = "VALUE"', "made-up-$(=9^heron"),
        ("a.py", 'API_KEY = "VALUE"', LONG * 50),
        ("a.sh", "curl -H 'Cookie: VALUE' host", f"sid={LONG}; theme=dark"),
        ("a.py", 'Client("VALUE")', f"{HEX}-us" + "1"),
        ("a.py", 'Bot("12345678:VALUE")', "AA" + LONG),
        ("a.py", 'init("https://VALUE@example.org/1")', HEX),
        *[("a.py", 'Client("VALUE")', prefix + LONG) for prefix in PREFIXES],
    ],
    ids=lambda text: text[:12],
)
def test_an_awkward_value(path, text, value):
    assert_masked(path, text, value)


@pytest.mark.parametrize(("path", "text"), rows(ORDINARY))
def test_what_only_resembles_a_credential(path, text):
    assert masked(text, path) == text


def test_a_script_that_prints_its_commands():
    printed = "+ PGPASSWORD=heron psql\n+ mysql -pheron"
    assert masked_output(printed) == printed.replace("heron", "<masked>")


@pytest.mark.parametrize("seed", range(10))
def test_no_line_moves_in_a_jumble_of_credentials(seed):
    chance, known = random.Random(seed), rows(PASSWORDS) + rows(TOKENS)
    for _ in range(20):
        parts = [text[: chance.randrange(80)] for _, text in chance.sample(known, 8)]
        text = chance.choice(" \n").join(parts).replace("VALUE", LONG)
        masks, path = Masks(), chance.choice(known)[0]
        shown = masks.put_on(text, path)
        assert shown.count("\n") == text.count("\n")
        assert masks.take_off(shown, text, path) == text
