"""Expressions and functions give what Nomad gives."""

import base64
import json
import subprocess
import uuid
from pathlib import Path

import bcrypt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from cluster.hcl import read_hcl
from cluster.hcl.write import quote, write_value
from cluster.problems import InvalidInput

LINES = Path(__file__).with_name("expressions.txt").read_text(encoding="utf-8").splitlines()
ANSWERS = dict(line.split("  ==>  ") for line in LINES[1:])
ACCEPTED = {expression: answer for expression, answer in ANSWERS.items() if answer != "refused"}


def value_of(expression, **options):
    return read_hcl(f"a = {expression}", **options).attributes["a"].value


@pytest.mark.parametrize(("expression", "answer"), ACCEPTED.items(), ids=range(len(ACCEPTED)))
def test_value(expression, answer):
    assert value_of(f"jsonencode({expression})") == answer


@pytest.mark.parametrize("expression", sorted(ANSWERS.keys() - ACCEPTED.keys()))
def test_refusal(expression):
    with pytest.raises(InvalidInput):
        value_of(expression)


def test_the_recorded_answers_are_nomads(nomad_binary):
    meta = "".join(f"e{n} = jsonencode({expression})\n" for n, expression in enumerate(ACCEPTED))
    job = f'job "j" {{\n meta {{\n{meta}}}\n}}\n'.encode()
    output = subprocess.check_output([nomad_binary, "job", "run", "-output", "-"], input=job)
    found = json.loads(output)["Job"]["Meta"]
    assert [found[f"e{n}"] for n in range(len(ACCEPTED))] == list(ACCEPTED.values())


TEMPLATES = {
    "a heredoc keeps its indentation": ("<<E\n  a\n   b\nE", "  a\n   b\n"),
    "<<- removes what all lines share": ("<<-E\n    a\n\n      b\n  E", "a\n\n  b\n"),
    "a heredoc has no backslash escapes": ('<<E\n\\n "x" # y\nE', '\\n "x" # y\n'),
    "a heredoc may be empty": ("<<E\nE", ""),
    "only a line of its own closes a heredoc": ("<<E\nE x\n${1}E\nE", "E x\n1E\n"),
    "an escape does not swallow what follows": ('"$${a${1 + 1}}"', "${a2}"),
    "a heredoc may hold a heredoc": ("<<A\n${<<B\nb\nB\n}a\nA", "b\na\n"),
    "~ takes the rest of one line": (
        "<<E\n%{ for x in [1, 2] ~}\n ${x}\n%{ endfor ~}\nE",
        " 1\n 2\n",
    ),
    "a sequence may span lines": ('"${\n  1 -\n  2 # less\n}"', -1),
    "a call may span lines": ("max(\n 1\n - 2,\n // no\n -5,\n)", -1),
    "a for may span lines": ('{\n for k in ["a"] :\n k\n => 1\n if true\n}', {"a": 1}),
    "a reference for later is kept as written": (
        '"${ attr.a-b[0] }:${A}"',
        "${ attr.a-b[0] }:${A}",
    ),
}


@pytest.mark.parametrize(("expression", "value"), TEMPLATES.values(), ids=TEMPLATES.keys())
def test_templates_and_line_breaks(expression, value):
    assert value_of(expression) == value


FILES = {"a.txt": "é", "b.bin": b"\xff", "conf/": "a.yml\nb.json\nsub/c.yml\nd.txt"}


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ('file("a.txt")', "é"),
        ('filebase64("b.bin")', "/w=="),
        ('[fileexists("a.txt"), fileexists("x")]', [True, False]),
        ('fileset("conf", "*.{yml,json}")', ["a.yml", "b.json"]),
        ('fileset("conf", "**/*.yml")', ["a.yml", "sub/c.yml"]),
        ('file(abspath("./conf/../a.txt"))', "é"),
    ],
)
def test_files_come_from_the_caller(expression, value):
    assert value_of(expression, files=FILES.get) == value


@pytest.mark.parametrize("function", ["file", "filebase64", "fileexists"])
def test_nothing_is_read_from_the_disk(function):
    with pytest.raises(InvalidInput, match="no files came with this text"):
        value_of(f"{function}({quote(__file__)})")


def test_functions_whose_result_varies():
    assert uuid.UUID(value_of("uuidv4()")).version == 4
    assert bcrypt.checkpw(b"word", value_of('bcrypt("word", 4)').encode())


def test_rsadecrypt():
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    secret = base64.b64encode(key.public_key().encrypt(b"word", padding.PKCS1v15()))
    assert value_of(f"rsadecrypt({quote(secret.decode())}, {quote(pem.decode())})") == "word"


@pytest.mark.parametrize(
    "value", ["${a} $${b} $$${c} %{d} %%{e} $", 'é"\\\n\r\t\x01', {"for": [1, None], "a b": {}}]
)
def test_a_written_value_reads_back(value):
    assert value_of(write_value(value)) == value
