import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.redaction import hide_secrets, redact, redact_name, redact_secrets
from handlers.alerts.fields import clean
from tests.redaction import forms

# Made up, and joined here so that no scanner takes them for real ones.
KEY = forms.KEY
JWT = ".".join(["eyJ" + "hbGciOiJub25lIn0", "eyJ" + "zdWIiOiIxIn0", "c2ln"])
PEM = "-----{} RSA PRIVATE KEY-----"

HIDDEN = [
    (f"Authorization: Bearer {KEY}", "Authorization: Bearer [redacted]"),
    (f'"authorization": "Basic {KEY}=="', '"authorization": "Basic [redacted]"'),
    (f"sent bearer {KEY} twice", "sent bearer [redacted] twice"),
    (f"got {JWT} back", "got [redacted] back"),
    (f"AccountName=a;AccountKey={KEY}+/==;Suffix=net", "AccountName=a;AccountKey=[redacted];Suffix=net"),
    (
        f"SharedAccessKeyName=root;SharedAccessKey={KEY}=",
        "SharedAccessKeyName=root;SharedAccessKey=[redacted]",
    ),
    ("Server=db;Password=two words;Encrypt=True", "Server=db;Password=[redacted];Encrypt=True"),
    ("Pwd={a;b};Uid=shop", "Pwd=[redacted];Uid=shop"),
    ("password: hunter", "password: [redacted]"),
    (f"/blob?sv=2024-05-04&sig={KEY}%3D&sp=r", "/blob?sv=2024-05-04&sig=[redacted]&sp=r"),
    (f"/api/run?code={KEY}", "/api/run?code=[redacted]"),
    ("postgres://shop:p@ss@db.example.com/orders", "postgres://shop:[redacted]@db.example.com/orders"),
    ("redis://:hunter2@cache:6379", "redis://:[redacted]@cache:6379"),
    ('{"clientSecret": "a \\" b", "n": 1}', '{"clientSecret": "[redacted]", "n": 1}'),
    (r"{\"api_key\":\"abc\",\"n\":1}", r"{\"api_key\":\"[redacted]\",\"n\":1}"),
    ("{'password': 'abc def'}", "{'password': '[redacted]'}"),
    (f"X-Api-Key: {KEY}", "X-Api-Key: [redacted]"),
    ("DB_PASS=abc next", "DB_PASS=[redacted] next"),
    ("Cookie: session=abc; theme=dark\nHost: shop", "Cookie: [redacted]\nHost: shop"),
    (f"used ghp_{KEY}.", "used [redacted]."),
    (f"used sk-proj-{KEY}", "used [redacted]"),
    ("AKIA" + "ABCDEFGH12345678", "[redacted]"),
    (f"abc8Q~{KEY}", "[redacted]"),
    (f"a {PEM.format('BEGIN')}\n{KEY}\n{PEM.format('END')} b", "a [redacted] b"),
    (f"cut short: {PEM.format('BEGIN')}\n{KEY}", "cut short: [redacted]"),
    ("for first.last+shop@mail.example.co.uk.", "for [email]."),
    ("/users?name=someone%40example.com", "/users?name=[email]"),
    ("card 4111 1111 1111 1111 declined", "card [card] declined"),
    ("5555555555554444, 3782-822463-10005", "[card], [card]"),
    ("call +44 20 7946 0958 or (202) 555-0143 or 202-555-0143", "call [phone] or [phone] or [phone]"),
    ('"phoneNumber": "02079460958"', '"phoneNumber": "[phone]"'),
    ("from 93.184.216.34:443 and http://93.184.216.34/", "from [ip]:443 and http://[ip]/"),
    ("from 2a00:1450:4009:81f::200e", "from [ip]"),
    ("ids 078-05-1120, AB 12 34 56 C", "ids [national-id], [national-id]"),
    ("ssn=078051120", "ssn=[national-id]"),
]
READABLE = [
    "at Shop.Auth.TokenCache.GetAsync(CancellationToken token) in /src/TokenCache.cs:line 42",
    "at java.base@17.0.1/java.lang.Thread.run(Thread.java:833) Order@1b6d3586",
    "Shop.Pricing, Version=12.19.1.44, Culture=neutral, PublicKeyToken=null",
    "System.Private.CoreLib, Version=8.0.0.0, PublicKeyToken=7cec85d7bea7798e",
    "v1.2.3.4, 1.4.2.7, Chrome/120.0.6099.71, Edg/120.0.22.91, react@18.2.0",
    "41111111-1111-1111-1111-111111111111 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "2026-03-22T13:58:24.3713213+01:00 3/22/2019 1:36:31 PM 20260322135824 1774187904371",
    "638467079040000002 ticks, p99 1234.5678 ms, +1250.123456789%, 1,234,567 rows, 0.4111111111111111",
    "4111111111111112 fails the check digit",
    "10.0.12.34 192.168.1.20 127.0.0.1:8080 fe80::1 std::vector",
    "Invalid token: expired. Bearer authentication failed. max_tokens=4000 PartitionKey=orders",
    "https://shop.example.com:8443/orders?page=2&code=404",
    "if password == expected",
]
FILLED = [pair for form in forms.HIDDEN for pair in forms.filled(form)]
FRAGMENTS = st.sampled_from(
    [text for text, _ in HIDDEN + FILLED]
    + READABLE
    + forms.KEPT
    + ["password", "token", "Bearer ", "[redacted]", "a@b.co", "://", "4111", "+1", *"=:\"'\\@ .-;{}\n1a"]
)


@pytest.mark.parametrize(("text", "expected"), HIDDEN)
def test_hides_the_value_and_keeps_its_surroundings(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize("form", forms.HIDDEN)
def test_hides_a_secret_in_each_form_and_nothing_else(form):
    for text, expected in forms.filled(form):
        assert redact(text) == redact_secrets(text) == expected
        assert clean(text, 1000) == " ".join(expected.split())


@pytest.mark.parametrize("text", READABLE + forms.KEPT)
def test_leaves_what_an_engineer_needs(text):
    assert redact(text) == redact_name(text) == text


@given(st.lists(st.sampled_from(FILLED + [(text, text) for text in forms.KEPT]), max_size=6))
def test_a_form_is_treated_the_same_among_other_lines(lines):
    assert redact("\n".join(text for text, _ in lines)) == "\n".join(expected for _, expected in lines)


@given(st.sampled_from(FILLED), st.integers(0, 3000))
def test_a_secret_is_found_anywhere_in_a_long_text(pair, words):
    head, tail = "word " * words + "\n", "\nword" * (3000 - words)
    assert redact(head + pair[0] + tail) == head + pair[1] + tail


@given(st.sampled_from(["token={}", '"password": "{}"', "<secret>{}</secret>"]), st.integers(1, 500))
def test_a_long_secret_goes_whole(form, repeats):
    assert redact(form.format(KEY * repeats)) == form.format("[redacted]")


@given(st.lists(FRAGMENTS | st.text(max_size=4), max_size=8).map("".join))
def test_redacting_twice_changes_nothing(text):
    for hide in (redact, hide_secrets):
        assert hide(hide(text)) == hide(text)


@given(st.lists(st.sampled_from(HIDDEN[:24] + [(text, text) for text in READABLE]), max_size=6))
def test_each_line_is_redacted_as_it_would_be_alone(lines):
    assert redact("\n".join(text for text, _ in lines)) == "\n".join(expected for _, expected in lines)


@given(st.sampled_from(["password", "client_secret", "accessToken", "apiKey"]), st.text(min_size=10))
def test_json_stays_json_without_its_secret(name, secret):
    assert json.loads(redact(json.dumps({name: f"x{secret}", "n": 1}))) == {name: "[redacted]", "n": 1}


@given(st.uuids(), st.binary(min_size=20, max_size=20), st.datetimes(), st.floats(0, 1e9))
def test_ids_hashes_times_and_figures_survive(guid, commit, time, figure):
    text = f"{guid} at {commit.hex()} on {time.isoformat()} took {figure}"
    assert redact(text) == text
