"""How a message names an option, for Python and for the command line.

The library writes an option as a Python caller would, in backticks, and knows nothing of flags:

    `lag_s=`                    --lag-s
    `all=True`                  --all
    `crs="EPSG:2056"`           --crs EPSG:2056
    `units={"eda": "raw"}`      --unit eda=raw
    `sw.key(enrol=...)`         `sensewalk key --enrol`

The command line passes all that it prints through `for_command_line`, and so do the pages.
"""

import ast
import re
import shlex
import subprocess
import sys

# Where the name is not simply the Python one with hyphens or spaces for its underscores.
_FLAGS = {
    **{"columns": "--column", "units": "--unit", "models": "--model", "features": "--feature"},
    **{"output": "-o", "folder": "--dir", "kind": "--as", "table_format": "--format", "map_path": "--map"},
    **{"measures": "--measure", "outcomes": "--outcome", "events": "--event"},
    **{"factors": "--factor", "target": "", "text": ""},  # of the last two, only the values are typed
}
_COMMANDS = {"import_files": "import", "map_file": "map", "places.rating_page": "places rate"}

_CODE = re.compile(r"`(sw\.[\w.]+\(.*?\)|[a-z_]+=.*?)`")


def for_command_line(message: str) -> str:
    # A command that ends its message is bare, so that it can be copied with the options that follow it.
    return re.sub(r"(?<=: )`(sensewalk map .*?)` with ", r"\1 ", _CODE.sub(_respelt, message))


def _respelt(code: re.Match[str]) -> str:
    call = code[1] if code[1].startswith("sw.") else f"sw.Options({code[1]})"
    try:
        words = _words(ast.parse(call.replace("=)", "=...)"), mode="eval").body)
    except (SyntaxError, ValueError):
        return code[0]
    return f"`{' '.join(words)}`" if words[:1] == ["sensewalk"] else " ".join(words)


def _words(node: ast.expr) -> list[str]:
    match node:
        case ast.Call(function, arguments, keywords):
            name = ast.unparse(function).removeprefix("sw.")
            # A class, such as Target, only groups options.
            words = [] if name[0].isupper() else ["sensewalk", _COMMANDS.get(name, re.sub("[._]", " ", name))]
            words += [word for argument in arguments for word in _words(argument)]
            for keyword in keywords:
                flag = _FLAGS.get(str(keyword.arg), "--" + str(keyword.arg).replace("_", "-"))
                words += filter(None, [flag, *_words(keyword.value)])
            return words
        case ast.Constant(value) if value is True or value is ...:
            return []
        case ast.Name(placeholder):
            return [placeholder]
        case ast.Dict([ast.Constant(key) | ast.Name(key)], [ast.Constant(value) | ast.Name(value)]):
            return [_quoted(f"{key!s}={value!s}")]
    return [_quoted(str(ast.literal_eval(node)))]


def _quoted(word: str) -> str:
    return subprocess.list2cmdline([word]) if sys.platform == "win32" else shlex.quote(word)
