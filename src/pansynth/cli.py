"""The `pansynth` command: picks a command, hands over to Hydra, and turns user errors into one line.

The command `a b` composes conf/a/b.yaml over its schema and calls `run(settings)` in commands/a/b.py
with the checked dataclass.
"""

import os
import sys
from importlib import import_module

from pansynth.errors import UserError

GENOME_COMMANDS = ("train", "tokenize", "generate", "evaluate", "report", "release")
PROTEIN_COMMANDS = (
    *("prepare", "train", "predict", "compile"),
    *("keygen", "encrypt", "infer", "decrypt", "benchmark"),
)
COMMANDS = (*GENOME_COMMANDS, *(f"protein {name}" for name in PROTEIN_COMMANDS))


def schema_of(command: str) -> type:
    """`protein train` has TrainSettings in protein/settings.py; `train` has it in settings/commands.py."""
    *family, name = command.split()
    module = import_module("pansynth.protein.settings" if family else "pansynth.settings.commands")
    return getattr(module, f"{name.title()}Settings")


def overview(family: str) -> str:
    lines = ["usage: pansynth COMMAND [key=value ...]    (COMMAND --help lists its settings)", ""]
    for command in COMMANDS:
        if command.startswith(family):
            lines.append(f"  {command:<19}{(schema_of(command).__doc__ or '').splitlines()[0]}")
    return "\n".join(lines)


def dispatch(arguments: list[str]) -> None:
    words = 2 if arguments[:1] == ["protein"] else 1
    command, rest = " ".join(arguments[:words]), arguments[words:]
    if command == "--version":
        from importlib.metadata import version

        print(version("pansynth"))
    elif len(arguments) < words or arguments[words - 1] in ("-h", "--help", "help"):
        print(overview("protein" if words == 2 else ""))
    elif command not in COMMANDS:
        raise UserError(f"no command {command!r}; choose from: {', '.join(COMMANDS)}")
    else:
        from pansynth.settings.launch import launch

        launch(command, schema_of(command), rest)


def main(arguments: list[str] | None = None) -> int:
    try:
        dispatch(sys.argv[1:] if arguments is None else arguments)
    except (UserError, OSError, MemoryError) as error:
        if os.environ.get("PANSYNTH_DEBUG"):
            raise
        words = [*["out of memory."] * isinstance(error, MemoryError), *str(error).splitlines()]
        print("pansynth: error:", *words, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
