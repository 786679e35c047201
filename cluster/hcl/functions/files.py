"""Functions of paths and files. Nothing is read except through the caller's `files`."""

import base64
import posixpath
import re
from fnmatch import fnmatchcase

from cluster.hcl.functions.registry import Context, function
from cluster.hcl.values import Set, to_set, to_text

_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")

function("basename", to_text)(lambda path: posixpath.basename(path.rstrip("/")) or path[:1] or ".")
function("dirname", to_text)(lambda path: posixpath.normpath(posixpath.dirname(path)))
# A job must read the same on the server, which knows neither the user's folder nor their home.
# So these two leave a path as one that `files` understands.
function("abspath", to_text)(posixpath.normpath)
function("pathexpand", to_text)(str)


def _find(context: Context, path: str) -> str | bytes | None:
    if context.files is None:
        raise ValueError("no files came with this text; use `bayplan job run`, which sends them")
    context.budget.spend(100)
    return context.files(path)


def _read(context: Context, path: str) -> bytes:
    content = _find(context, path)
    if content is None:
        raise ValueError(
            f'there is no file "{path[:200]}"; `bayplan job run` sends the ones it finds'
        )
    return content.encode() if isinstance(content, str) else content


function("file", to_text, context=True)(lambda context, path: _read(context, path).decode())
function("fileexists", to_text, context=True)(lambda context, p: _find(context, p) is not None)


@function("filebase64", to_text, context=True)
def _filebase64(context: Context, path: str) -> str:
    return base64.b64encode(_read(context, path)).decode()


@function("fileset", to_text, to_text, context=True)
def _fileset(context: Context, folder: str, pattern: str) -> Set:
    """`files` is asked for the folder with a slash after it, and lists what lies beneath it."""
    listing = _find(context, f"{folder.rstrip('/')}/") or ""
    names = (listing if isinstance(listing, str) else listing.decode()).splitlines()
    globs = [posixpath.normpath(glob).split("/") for glob in _spelled_out(context, pattern)]
    return to_set([n for n in names if any(_matches(context, n.split("/"), g) for g in globs)])


def _spelled_out(context: Context, pattern: str) -> list[str]:
    """`*.{a,b}` is `*.a` and `*.b`."""
    context.budget.spend(len(pattern))
    match = _ALTERNATIVES.search(pattern)
    if not match:
        return [pattern]
    before, after = pattern[: match.start()], pattern[match.end() :]
    return [g for word in match[1].split(",") for g in _spelled_out(context, before + word + after)]


def _matches(context: Context, path: list[str], glob: list[str]) -> bool:
    context.budget.spend(1)
    if not (path and glob):
        return not (path or glob)
    if glob[0] == "**":
        return any(_matches(context, path[skip:], glob[1:]) for skip in range(len(path) + 1))
    return fnmatchcase(path[0], glob[0]) and _matches(context, path[1:], glob[1:])
