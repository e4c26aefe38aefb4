"""The credentials that their own form, or their place in a command or a call, gives away.

Most vendors, and kinds such as curl's options and Kubernetes' secrets, are those that gitleaks
and detect-secrets look for. The patterns are our own.

So that no text is slow to search, a repeat has a limit unless the pattern can't fail after it.
"""

import re
from typing import NamedTuple


class Form(NamedTuple):
    words: str  # The pattern is tried only on a text with one of these, which is much quicker.
    pattern: str  # The last group that matches is the credential.


# A vendor's token starts with one of these.
PREFIXES = """
    ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- glptt- glrt- gldt- npm_ pypi- rubygems_ dckr_pat_
    sk- hf_ gsk_ pplx- xai- r8_ lsv2_ AIza GOCSPX- ya29. dop_v1_ doo_v1_ dp.pt. dp.st. hvs. hvb.
    sk_live_ sk_test_ rk_live_ rk_test_ whsec_ sq0atp- sq0csp- shpat_ shpss_ shpca_ shppa_ SG.
    xoxb- xoxp- xoxa- xoxe- xoxr- xoxs- xapp- xkeysib- lin_api_ ntn_ PMAK- glsa_ glc_ sntrys_
    pscale_pw_ pscale_tkn_ sbp_ ops_eyJ ATATT3 AKCp AGE-SECRET-KEY-
""".split()  # noqa: SIM905
PREFIX = "|".join(map(re.escape, PREFIXES))

# The parts that the patterns share.
STRING = r"""(?:[bru@]?"((?:[^"\\\n]|\\.){1,500})"|[bru]?'((?:[^'\\\n]|\\.){1,500})')"""
BARE_WORD = r"""([^\s"'`;|&<>()\\=-][^\s"'`;|&<>()\\]*)"""
WORD = rf"""(?:{STRING}|\\"([^"\\\n]{{1,500}})\\"|{BARE_WORD})"""  # one argument of a command
NEXT_WORD = rf"""(?:[ ]{{1,9}}|=|["'],\s{{0,40}}(?=["'])){WORD}"""  # also in ["-p", "VALUE"]
LATER = r"""\b(?:[^\n|;&]|\\\n){0,300}?[\s"']"""  # up to an option of the same command
ARGUMENT = r"""(?:[^\s,()]{1,200}|[\w.]{1,30}\([^()\n]{0,80}\)|\{[^{}\n]{0,200}\}),\s{0,40}"""
AFTER_USER = r"""(?:"[^\s:"]{0,80}:([^"\n]{1,500})"|'[^\s:']{0,80}:([^'\n]{1,500})'"""
AFTER_USER += rf"""|[^\s:"']{{0,80}}:(?!//){BARE_WORD})"""  # user:VALUE
A_SENTENCE_GOES_ON = r" [A-Za-z]{1,20}(?:[.,:)`]| +[^ \\-])"  # "the --password option is"
RANDOM = r"(?=[\w.+/-]{0,60}(?:\d|[a-z][A-Z]{2}))([\w.+/~%-]{8,}=*)"

FORMS = {
    # Tokens
    "a vendor's prefix": Form(
        " ".join(PREFIXES),
        rf"(?<!\w)((?:{PREFIX})(?=[\w.-]{{0,60}}[^\W_]{{16}})[\w-]{{16,}}(?:\.[\w-]{{6,}})*)",
    ),
    "AWS": Form("akia asia", r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    "Azure": Form("q~", r"\b([\w.~]{3}\dQ~[\w.~-]{31,})"),
    "Databricks, Mailgun": Form("dapi key-", r"\b((?:dapi|key-)[0-9a-f]{32})\b"),
    "Mailchimp": Form("-us", r"\b([0-9a-f]{32}-us\d\d?)\b"),
    "Telegram": Form(":aa", r"\d{8}:(AA[\w-]{30,})"),
    "Discord": Form("discord", r"\b([MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,})"),
    "a JSON web token": Form("eyj", r"(?<![\w-])(eyJ[\w-]{10,4000}\.[\w-]{10,}+\.[\w-]{10,})"),
    "a password's hash": Form("$2 $apr1$ $6$", r"(\$(?:2[aby]|apr1|6)\$[\w./$]{28,})"),
    "Fernet": Form("fernet", r"""Fernet\(b?["']([\w-]{43}=)"""),
    # Addresses
    "user:VALUE@host": Form("://", r"""://[^\s/:'"]{0,200}:([^\s/'"]{1,2000})@[\w\[${]"""),
    "a token as the user": Form("://", r"://([A-Za-z0-9]{20,100})@"),
    "Go's MySQL address": Form("@tcp(", r"""\w:([^\s:'"]{1,200})@tcp\("""),
    "Oracle's address": Form("oracle: sqlplus", r"""(?:thin:|sqlplus )\w{1,60}/([^\s@'"]+)"""),
    "a key in a query": Form(
        "key= appid= sig= signature=", rf"[?&](?i:key|appid|sig|[\w-]{{0,9}}signature)={RANDOM}"
    ),
    "Slack's webhook": Form("hooks.slack.com", r"hooks\.slack\.com/[a-z]{1,12}/([\w/]{20,})"),
    "Discord's webhook": Form("/api/webhooks/", r"/api/webhooks/\d{1,30}/([\w-]{20,})"),
    "Teams' webhook": Form("office.com/webhook", r"office\.com/webhook(?:b2)?/([\w@/-]{20,})"),
    "Zapier's webhook": Form("hooks.zapier.com", r"zapier\.com/hooks/catch/([\w/]{8,})"),
    # Headers
    "Bearer": Form("bearer", r"(?i:bearer) (?=\S{0,60}\d)([\w.+/~-]{12,}=*)"),
    "Authorization": Form(
        "authorization", rf"(?i:authorization\W{{1,9}}(?:basic|bearer|token|bot|api-?key) ){RANDOM}"
    ),
    "Cookie": Form(
        "cookie", r"""(?i:cookie)["']?[:,] ?["']?([\w.-]{1,60}=[^\s"';]{8}[^\n"'\\]*)"""
    ),
    # Commands
    "--password": Form(
        "-pass requirepass storepass keypass",
        r"(?<![\w-])--?(?:[a-z]{1,12}-)?(?:password|passphrase|requirepass|storepass|keypass)"
        rf"""(?!{A_SENTENCE_GOES_ON})(?!["'], ?["']-){NEXT_WORD}""",
    ),
    "--token": Form(
        "token secret -key",
        rf"""--(?:[a-z]{{1,12}}-)?(?:token|secret|api-key)["']?,? ["']?{RANDOM}""",
    ),
    "mysql -p": Form("mysql mariadb", rf"\b(?:mysql[a-z]{{0,6}}|mariadb){LATER}-p{WORD}"),
    "sshpass -p": Form("sshpass", rf"""sshpass["',\s]{{1,9}}-p(?:{NEXT_WORD}|{WORD})"""),
    "docker login -p": Form(
        "login", rf"\b(?:docker|podman|registry|az|oc|cf) login{LATER}-p{NEXT_WORD}"
    ),
    "mongosh -p": Form(
        "mongo twine", rf"\b(?:mongo(?= -)|mongo(?:sh|dump|restore)|twine){LATER}-p{NEXT_WORD}"
    ),
    "redis-cli -a": Form("redis-cli", rf"redis-cli{LATER}(?:-a|--pass){NEXT_WORD}"),
    "sqlcmd -P": Form(
        "sqlcmd zip mosquitto_", rf"\b(?:sqlcmd|zip|unzip|mosquitto_.ub){LATER}-P{NEXT_WORD}"
    ),
    "ldapsearch -w": Form("ldap", rf"\bldap(?:search|add|modify|delete){LATER}-w{NEXT_WORD}"),
    "curl -u": Form("curl", rf"""\bcurl{LATER}(?:-u|--user)(?:["'], |[ =])?{AFTER_USER}"""),
    "smbclient -U": Form("smbclient", rf"smbclient{LATER}-U [\w.]{{1,80}}%{BARE_WORD}"),
    "lftp -u": Form("lftp", rf"lftp{LATER}-u [\w.@]{{1,80}},{WORD}"),
    "htpasswd -b": Form(
        "htpasswd", rf"htpasswd -\w{{0,4}}b\w{{0,4}} \S{{1,200}} \S{{1,80}} {WORD}"
    ),
    "openssl": Form("pass:", rf"-pass(?:in|out|word)? pass:{WORD}"),
    "chpasswd": Form("chpasswd", rf"echo (?=[^\n|]{{1,200}}\| ?(?:sudo )?chpasswd){AFTER_USER}"),
    "a password in a pipe": Form(
        "--password-stdin sudo",
        rf"echo (?=[^\n|]{{1,200}}\| ?(?:sudo -S|[^\n|]{{1,200}}--password-stdin)){WORD}",
    ),
    "PowerShell": Form("securestring", rf"ConvertTo-SecureString (?:-String )?{STRING}"),
    # Calls
    "login(user, VALUE)": Form(
        "login auth credential bind_s",
        r"(?:[lL]ogin|authenticate|Auth|_auth|\.auth|Authentication|Credentials?|\.basic|bind_s)"
        rf"\(\s{{0,40}}{ARGUMENT}{STRING}\s{{0,40}}[,).]",
    ),
    "auth=(user, VALUE)": Form(
        "auth cred",
        r"""(?:auth|AUTH|creds|credentials|CREDENTIALS)["']? ?(?:=>|[=:]) ?"""
        rf"[(\[]\s{{0,40}}{ARGUMENT}{STRING},?\s{{0,40}}[)\]]",
    ),
    "auth: user:VALUE": Form(
        "auth userpwd btoa",
        rf"""(?:(?i:auth)["']? ?[=:] ?|USERPWD, ?|btoa\()(?=["']){AFTER_USER}""",
    ),
    "connect(host, user, VALUE)": Form(
        "connect mysqli pdo ftp sequelize plainauth",
        r"(?:getConnection|(?:mysqli?_|mysql\.|MySQLdb\.)connect|mysqli|PDO|FTP|Sequelize|PlainAuth)"
        rf"\(\s{{0,40}}{ARGUMENT}{ARGUMENT}{STRING}",
    ),
    "jwt.sign(data, VALUE)": Form(
        "jwt.", rf"jwt\.(?:sign|verify|encode|decode)\({ARGUMENT}{STRING}"
    ),
    # Other languages
    "user, password = USER, VALUE": Form("password", rf", password = {ARGUMENT}{STRING}"),
    "Terraform's default": Form(
        "variable",
        r'variable "\w{0,60}(?:password|secret|token)" \{'
        rf"[^{{}}]{{0,300}}?default *= {STRING}",
    ),
    "YAML's next line": Form("password:", r"""(?im)password:\n +([^\s:#"'-][^\s:]{3,}+)$"""),
    "Markdown": Form("password:**", r"\*\*(?i:password):\*\* `?([^\s`]{4,}+)`?(?= *(?:\n|$))"),
    "SQL": Form("password", rf"(?:PASSWORD|(?:with|encrypted|login) password) {STRING}"),
    "MySQL": Form(
        "identified",
        rf"(?:IDENTIFIED|(?:user|to) \S{{1,80}} identified) (?i:(?:with \w{{1,40}} )?by) {STRING}",
    ),
    ".netrc": Form("machine", r"\bmachine \S{1,200}\s{1,9}login \S{1,80}\s{1,9}password (\S+)"),
    ".pgpass": Form(":5432:", r"""[\w*]:5432:[\w*-]{1,60}:[\w*-]{1,60}:([^\s'"]+)"""),
}

# In a block, each line is masked by itself. The first pattern's `lines` are searched by the second.
BASE64_LINE = r"""(?m)(?:\\n|^|['"])[ \t]{0,80}([A-Za-z0-9+/=]{4,}+)(?=\\[rn]|['"]|[ \t\r]*+$)"""
BLOCKS = {
    "a private key": (
        Form("private key", r"PRIVATE KEY(?: BLOCK)?-----(?P<lines>(?:[^-]|-(?!----))*+)-----END"),
        BASE64_LINE,
    ),
    "YAML's lines below a name": (
        Form(
            "password: passphrase: secret: token: _key:",
            r"(?im)^(?P<indent> {0,40})[\w.-]{0,60}"
            r"(?:password|passphrase|secret|token|(?:api|private)_key)"
            r": [|>][+-]?(?P<lines>(?:\n(?P=indent) .*)+)",
        ),
        r"\n *+(?!-----)(.*\S)",
    ),
    "a Secret of Kubernetes": (
        Form(
            "secret",
            r"(?m)^kind: Secret\n(?:(?!---|kind:).*\n){0,40}?"
            r"(?:data|stringData):(?P<lines>(?:\n .*)+)",
        ),
        r"""\n *+[\w.-]++: ++["']?([^\s"'|>][^\n"']*)""",
    ),
}
