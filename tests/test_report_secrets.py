"""What is redacted, what is left alone, and how long that may take. Every key here is made up."""

import time

import pytest

from cockpit.core.secrets import REDACTED, Redactor, secret_values
from cockpit.core.text import headline
from tests.harness.project import CHECKOUT

KEY = "Zq7Lm2Xw9Rt4Vb6Nc8Hd3Jf5Kp1Gs0Ya"
KNOWN = "correct-horse-battery-staple"
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
redact = Redactor([KNOWN])


@pytest.mark.parametrize(
    "secret",
    [
        *(f"{start}{KEY}" for start in ("sk-ant-", "ghp_", "glpat-", "xoxb-", "sk_live_", "npm_")),
        f"AIza{KEY}abc",
        "AKIA" + KEY[:16].upper(),
        f"eyJ{KEY}.eyJ{KEY}.{KEY}",
        f"{BEGIN}\n{KEY * 2}\n{KEY}==\n{END}",
        f"{BEGIN}\\n{KEY * 2}\\n{KEY}\\n{END}",
        f"{BEGIN}\n+Proc-Type: 4,ENCRYPTED\n+\n+{KEY * 2}\n+{END}",
        f"{BEGIN}\n{KEY * 2}\n{KEY * 2}",
        f"{KNOWN[:9]}\n  {KNOWN[9:]}",
    ],
)
def test_a_secret_goes_whole(secret):
    for before in ("see ", "line\\n"):
        assert redact(f"{before}{secret}, and so on") == f"{before}{REDACTED}, and so on"


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("postgres://app:%s@db.test:5432/shop", "hunter2"),
        ("redis://:%s@cache.test", "p@ss:word1"),
        ("Server=db;User Id=sa;Password=%s;Encrypt=true", "Tr0ub4dor&3"),
        ("Password=%s;Server=db", "hunter2"),
        ("Driver=x;Pwd={%s};", "a b;c"),
        ("Server=db;Password='%s';", "two words"),
        ("AccountName=a;AccountKey=%s", f"{KEY}=="),
        ("jdbc:mysql://db/shop?user=app&password=%s&ssl=1", "hunter2"),
        ("curl -H 'Authorization: Basic %s'", "YXBwOmh1bnRlcjI="),
        ("DB_PASSWORD=%s\nDEBUG=1", "hunter22"),
        ("DB_PASSWORD='%s'", "correct horse 9"),
        ("host=db user=app password=%s dbname=shop", "hunter2"),
        ('{"user": "app", "password": "%s"}', "hunter2"),
        ('{\\"dbPassword\\":\\"%s\\"}', "swordfish"),
        ("db:\n  password: %s\n  port: 5432", "p@ss!"),
        ("+  - admin_password: %s # change it", "hunter2"),
        ("password: '%s'", "Tr0ub4dor&3"),
        ("    POSTGRES_PASSWORD: %s", "swordfish"),
        ("curl -su app:%s https://shop.test", "hunter2"),
        ("curl -X POST 'http://shop.test/?a=1&b=2' \\\n  --user 'me@shop.test:%s'", "swordfish"),
        ("STRIPE_KEY=%s", KEY),
        ("AWS_SECRET_ACCESS_KEY=%s", f"/{KEY}aB+cD/e"),
        ('{"api_key": "%s"}', KEY),
        ("aws_secret_access_key = %s", f"{KEY}/aB+cD"),
        ("https://hooks.slack.com/services/%s", f"T01/B02/{KEY}"),
    ],
)
def test_only_the_secret_goes_from_what_surrounds_it(around, secret):
    assert redact(around % secret) == redact(around % REDACTED) == around % REDACTED


def test_a_key_that_starts_with_a_slash_is_no_path():
    key, path = f"/{KEY}aB+cD/e", "/run/secrets/production/database/primary/password"
    assert secret_values({"AWS_SECRET_ACCESS_KEY": key, "PASSWORD_FILE": path}) == [key]


def test_a_known_secret_that_was_cut_short_goes_too():
    assert redact(headline(f"it said {KNOWN}", 25)) == f"it said {REDACTED}…"


@pytest.mark.parametrize(
    "code",
    [
        "connect(user=user, password=password); this.password=value;",
        'f"postgres://{user}:{password}@{host}" "redis://:$PASS@x" "a://u:%s@h" "b://u:****@h"',
        '"Server=db;Password=" + password + ";" $"Password={password};"',
        'PASSWORD=os.environ["X"]; SECRET=${SECRET:-none} DB_PASSWORD=$1 PWD=/home/me;',
        "token = base64urlsafeencode2bytes(data); api_key = settings.OPENAI_API_KEY_V2",
        '<div class="sk-circle-bounce-animation-delay"> task-runner-0123456789abcdefghij',
        f'if pem.startswith("{BEGIN}") and pem.endswith("{END}"):',
        "http://localhost:8080/users?email=a@b.test git@github.com:a/b.git ssh://git@host:22/a",
        "password: str\npassword: SecretStr\nDB_PASSWORD: string\npassword: form.field1",
        "password: hash1,\npassword: hashed\npassword: !vault |\npassword: *shared\npassword: $P1",
        '{"password": "Passwort", "password": "required|min:8", "password": "string"}',
        '{"password": "At least 8 letters", "reset_password": "auth/reset", "password": "{{p1}}"}',
        'input("Password: ") + "x1"; print("Password: "+p1+"!"); show?"password":"text"',
        "Password: 8 letters or more\nThe page for a new password: 404s",
        'curl -u "$USER:$PASS" x; curl -u user:password x; curl -u me http://x:80; date -u +%H:%M',
        "curl -O x && docker run -u 1000:1000 y; curl x | docker exec -u app:app y",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b; Authorization: Bearer $TOKEN",
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert redact(code) == code


def test_so_is_cockpits_own():
    for path in (CHECKOUT / "cockpit" / "models").glob("*.py"):
        assert redact(code := path.read_text()) == code


def test_hostile_text_takes_linear_time():
    pieces = ["sk-", "eyJ-", "eyJaaaaaaaa.", "://a:", BEGIN, f"{BEGIN}{'A' * 39} ", "token=", "a"]
    pieces += [
        ";pwd={",
        "Password=",
        "SECRET=",
        "SECRET='a",
        "_KEY=",
        "user=a password=",
        "Bearer ",
        "curl ",
        "curl -u a",
        'password: "a',
        "\n_password: a",
        KNOWN[:8],
        "c\n ",
        f"{BEGIN}{KEY * 2} ",
    ]

    def seconds(text):
        began = time.process_time()
        redact(text)
        return time.process_time() - began

    size = 1 << 16  # here a quadratic pattern takes hundreds of times as long as prose
    prose = seconds("a token=1; private key " * (size // 23))
    slow = {p: s for p in pieces if (s := seconds(p * (size // len(p)))) > 25 * prose}
    assert not slow
