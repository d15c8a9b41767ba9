import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest

from designer.outside.secrets import Secret

KEY = "s3cret/KEY+1 <é&'="


def secret(value, kind="bearer", label=""):
    return Secret("desk", kind, ["desk.test"], label, value)


@pytest.mark.parametrize(
    "echoed",
    [
        quote(KEY),
        quote_plus(KEY),
        quote(quote(KEY, safe="")),
        quote(KEY).replace("%2B", "%2b"),
        html.escape(KEY),
        json.dumps(KEY)[1:-1].replace("+", r"\u002B").replace("/", r"\/"),
        json.dumps(json.dumps(KEY)[1:-1])[1:-1],
    ],
)
def test_an_escaped_echo_is_hidden(echoed):
    assert secret(KEY).hidden_in(f"Bad key {echoed}.".encode()) == b"Bad key [secret]."


@pytest.mark.parametrize("before", ["", "Bearer ", "Key: "])
def test_an_echo_in_base64_is_hidden(before):
    hidden = secret(KEY).hidden_in(base64.b64encode(f"{before}{KEY}, sorry".encode()))
    assert b"[secret]" in hidden and len(hidden) < 32


def test_a_filler_password_spoils_no_reply_and_the_key_beside_it_is_hidden():
    basic = secret("X", "basic", "key-0123456789abcdef")
    assert basic.hidden_in(b'{"size": "X", "by": "key-0123456789abcdef"}') == b'{"size": "X", "by": "[secret]"}'


def test_a_short_password_is_hidden_in_text_and_spoils_no_file():
    basic = secret("data", "basic", "ana")
    assert basic.hidden_in(b"Wrong: data") == b"Wrong: [secret]"
    assert basic.hidden_in(workbook := b"PK\3\4\0xl/data.xml") == workbook
