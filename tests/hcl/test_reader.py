"""Files, variables, dynamic blocks, and what is said about a wrong one."""

import pytest

from cluster.hcl import INTEGER, TEXT_MAP, Attr, Nested, Schema, as_map, decode, read_hcl, read_json
from cluster.problems import InvalidInput


def read(text, **options):
    return as_map(read_hcl(text, "f", **options))


def problems(text, reader=read, **options):
    with pytest.raises(InvalidInput) as refusal:
        reader(text, **options)
    return [str(problem) for problem in refusal.value.problems]


CLEAN = 'b "é" {\n  café = "é" # note\n  s = <<-E\n    x\n    y\n  E\n}\n'
SAVED = {
    "a byte-order mark": f"\ufeff{CLEAN}",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace("  ", "\t"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "no final newline": f"{CLEAN}// end",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED.keys())
def test_a_file_as_people_save_it(text):
    assert read(text) == {"b": [{"é": [{"café": "é", "s": "x\ny\n"}]}]}


def test_quoted_keys_of_hcl_1():
    text = 'options { "a.b" = "1", c = 2 }\n"meta" {\n  "é" = { "x" = 1 }\n}'
    assert read(text, quoted_keys=True) == {
        "options": [{"a.b": "1", "c": 2}],
        "meta": [{"é": {"x": 1}}],
    }


VARIABLES = """
variable "n" {
  type    = number
  default = 1
  validation {
    condition     = var.n < 10
    error_message = "Keep it below 10."
  }
}
variable "names" {
  type    = set(string)
  default = []
}
variables { text = "a" }
locals {
  twice = local.once * 2
  once  = var.n
}
out = [local.twice, var.names, var.text]
"""
GIVEN = {
    "defaults": ({}, [2, [], "a"]),
    "strings are converted": ({"variables": {"n": "4", "text": "[1]"}}, [8, [], "[1]"]),
    "a collection is an expression": ({"variables": {"names": '["b", 1]'}}, [2, ["1", "b"], "a"]),
    "an HCL file": ({"var_files": {"v": "\ufeffn = 1 + 2\r\ntext = 5"}}, [6, [], "5"]),
    "a later file wins": ({"var_files": {"v": "n = 2", "v.json": '{"n": 1.5}'}}, [3, [], "a"]),
    "an option beats a file": (
        {"variables": {"n": "0"}, "var_files": {"v": "n = 2"}},
        [0, [], "a"],
    ),
}


@pytest.mark.parametrize(("given", "out"), GIVEN.values(), ids=GIVEN.keys())
def test_variables(given, out):
    assert read(VARIABLES, **given) == {"out": out}


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"variables": {"n": "10"}}, 'f:5:3: variable "n" is not valid: Keep it below 10.'),
        ({"variables": {"n": "x"}}, 'f:2:1: variable "n" must be a number, not "x"'),
        (
            {"var_files": {"v": "\nnames = 1"}},
            'v:2:1: variable "names" must be a list, not a number',
        ),
        (
            {"var_files": {"v": "name = []"}},
            'v:1:1: a value is given for "name", but no such variable is declared; '
            'did you mean "names"?',
        ),
    ],
)
def test_a_wrong_value_for_a_variable(given, problem):
    assert problems(VARIABLES, **given) == [problem]


def test_dynamic_blocks_nest_and_keep_their_order():
    text = """
    port "first" {}
    dynamic "port" {
      for_each = { b = [2], a = [] }
      iterator = each
      labels   = [each.key]
      content {
        dynamic "to" {
          for_each = each.value
          content { n = "${each.key}${to.key}${to.value}" }
        }
      }
    }
    port "last" {}
    """
    ports = [{"first": [{}]}, {"a": [{}]}, {"b": [{"to": [{"n": "b02"}]}]}, {"last": [{}]}]
    assert read(text) == {"port": ports}


WRONG = {
    'a = "x\nb = 1': "f:1:5: this string is not closed on its line",
    "b {\n a = [1\n}": 'f:3:1: "}" does not close the "[" of line 2',
    "b {\n": 'f:1:3: this "{" is never closed',
    "a = <<EOT\nx\n": 'f:1:5: this heredoc has no closing line "EOT"',
    "a = 1 /* x": "f:1:7: this comment is never closed",
    "a =\nb = 1": "f:1:4: the line ends too soon",
    "a = 'x'": "f:1:5: ' cannot stand here; strings are written in plain double quotes",
    "a =\u200b1": "f:1:4: the invisible character U+200B",
    'b {\n "x.y" = 1\n}': "f:2:2: a name cannot be quoted in a block",
    'a = "\\d"': r"f:1:6: \d is not an escape",
    "a = <<E\n${X:-y}\nE": "f:2:4: : was not expected here; to keep ${ or %{ as text",
    'a = "%{ if true }"': "f:1:6: this directive has no %{ endif }",
    "a = 1\na = 2": 'f:2:1: "a" is already set on line 1',
    "a = 1 / 0": "f:1:5: this divides by zero",
    'a = "x${[]}"': "f:1:5: a value inside a string must be a string, not a list",
    "a = uper(1)": 'f:1:5: there is no function "uper"; did you mean "upper"?',
    "locals {\n a = local.b\n b = local.a\n}": 'f:3:6: local "a" depends on itself',
    'variable "x" {}': 'f:1:1: variable "x" has no default',
    'dynamic "x" {}': 'f:1:1: this block is written dynamic "TYPE"',
    "a\0 = 1": "f:1:2: this is not UTF-8 text",
}


@pytest.mark.parametrize(("text", "start"), WRONG.items())
def test_a_fault_is_named_with_its_place(text, start):
    [problem] = problems(text)
    assert problem.startswith(start)


def test_decoding_reports_every_problem():
    inner = Schema(Attr("size", INTEGER, required=True), labels=("name",))
    schema = Schema(Attr("count", INTEGER, absent=1), Attr("meta", TEXT_MAP), Nested("disk", inner))
    found = []
    text = 'cuont = 2\nmeta { a = 1 }\ndisk "a" { size = 1.5 }\ndisk {}'
    record = decode(read_hcl(text, "f"), schema, found)
    assert (record["count"], record["meta"]) == (1, {"a": "1"})
    assert list(map(str, found)) == [
        'f:1:1: the file takes no attribute "cuont"; did you mean "count"?',
        'f:3:12: "size" must be a whole number, not 1.5',
        'f:4:1: this block is written disk "NAME" { … }',
        'f:4:1: disk needs "size"',
        "f:4:1: the file has more than one disk block",
    ]


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ('{"a": 1,\n "a": 2}', 'f:2:7: "a" is set twice'),
        ('{"a": [1 2]}', "f:1:10: this is not valid JSON"),
        ('{"a": NaN}', "f: a number in this file must be a number"),
    ],
)
def test_wrong_json(text, start):
    [problem] = problems(text, read_json, file="f")
    assert problem.startswith(start)
