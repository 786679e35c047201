"""A small file cannot make the reader do a great deal of work."""

import pytest

from cluster.hcl import read_hcl, read_json
from cluster.problems import InvalidInput


def doubling(first, step, times=60):
    steps = (f"l{n + 1} = {step.replace('@', f'local.l{n}')}\n" for n in range(times))
    return f"locals {{\nl0 = {first}\n{''.join(steps)}}}\n"


def looping(expression):
    big = 'locals { big = replace(format("%1000s", ""), " ", format("%0500d", 1)) }\n'
    return f"{big}a = [for i in range(1000) : [for j in range(1000) : {expression}]]"


ALIASES = "a0: &a0 [x, x]\\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\\n" for n in range(40))
DYNAMIC = 'dynamic "b" {\n for_each = range(1000)\n content {\n'
EXPANDS = "expands to more than"
LONG = "makes a string of more than"
CASES = {
    "size": ("#" * 5_000_000, "longer than 4,194,304 characters"),
    "tokens": (f"a = [{'1,' * 60_000}]", "more than 100,000 names"),
    "a long name": (f"a = {'x' * 5000}", "1,000 characters or more"),
    "brackets": (f"a = {'[' * 5000}", "nested more than 64 deep"),
    "strings in strings": ("a = " + '"${' * 5000, "nested more than 64 deep"),
    "a chain of operators": (f"a = {'!' * 3000}true", "nested too deeply"),
    "a chain of lists": (doubling("[1]", "[@]", 100), "nested more than 64 deep"),
    "doubled strings": (doubling('"x"', '"${@}${@}"'), EXPANDS),
    "doubled lists": (doubling("[1]", "[@, @]"), EXPANDS),
    "squared numbers": (doubling("9", "@ * @"), "more than 150 digits"),
    "a huge exponent": ("a = 1e999999999", "at most 150 digits"),
    "loops": (looping("1"), EXPANDS),
    "errors in loops": (looping("can(nosuch(local.bgi))"), EXPANDS),
    "long numbers in loops": (looping("can(local.big + 1)"), EXPANDS),
    "try does not hide a limit": (looping("try(upper(local.big), 1)"), EXPANDS),
    "dynamic": (DYNAMIC * 3 + "}\n}\n" * 3, EXPANDS),
    "setproduct": ("a = setproduct(range(1000), range(1000), range(1000))", EXPANDS),
    "replace": (looping('replace(local.big, "0", local.big)'), LONG),
    "join": (looping("join(local.big, range(1000))"), LONG),
    "indent": ('a = indent(1e12, "\\n")', LONG),
    "format": (looping('format(replace(format("%9999s", ""), " ", "%[1]s"), local.big)'), EXPANDS),
    "regex_replace": (looping('regex_replace(local.big, "0.*x|0", "$0$0")'), EXPANDS),
    "a large pattern": ('a = regex_replace("", "((a{99}){99}){99}", "")', "not a valid regular"),
    "YAML aliases": (f'a = yamldecode("{ALIASES}")', EXPANDS),
    "bcrypt": ('a = bcrypt("x", 31)', EXPANDS),
}


@pytest.mark.parametrize(("text", "cause"), CASES.values(), ids=CASES.keys())
def test_past_a_limit(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_hcl(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[" * 100_000, "nested more"), ("[" + "1," * 400_000, "more than 300,000")],
    ids=["depth", "length"],
)
def test_json_past_a_limit(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_json(text)


def test_a_pattern_that_would_backtrack_does_not():
    text = f'a = regex_replace("{"a" * 5000}!", "^(a+)+$", "")'
    assert len(read_hcl(text).attributes["a"].value) == 5001


def test_scale_raises_the_limits():
    assert read_hcl("#" * 5_000_000 + "\na = 1", scale=2).attributes["a"].value == 1
