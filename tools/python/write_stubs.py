"""Write the stubs of collcast.commands, with a keyword for each flag. Usage: write_stubs.py BUILT_MODULE OUTPUT"""

import importlib
import importlib.util
import inspect
import sys
from pathlib import Path

HEADING = """\
from collections.abc import Iterable

from .arguments import Setting, Text
from .families import Family
from .result import Result
"""


def main(built_module: str, output: str) -> None:
    spec = importlib.util.spec_from_file_location("collcast._core", built_module)
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    sys.path.insert(0, str(Path(__file__).parent))
    commands = importlib.import_module("collcast.commands")

    stubs = [HEADING]
    for name, function in inspect.getmembers(commands, inspect.isfunction):
        if function.__module__ == commands.__name__ and not name.startswith("_"):
            signature = str(inspect.signature(function)).replace("'", "")  # the annotations are text
            stubs.append(f"def {name}{signature}:\n    {inspect.getdoc(function)!r}\n")
    Path(output).write_text("\n".join(stubs), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
