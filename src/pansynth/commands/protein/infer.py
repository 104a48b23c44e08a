from pansynth.commands.protein.sweep import check_own_output
from pansynth.protein.encrypted.server import infer
from pansynth.protein.settings import InferSettings, path_of


def run(settings: InferSettings) -> None:
    check_own_output(path_of(settings.out))
    compiled, key = path_of(settings.compiled), path_of(settings.evaluation_key)
    rows = infer(compiled, key, path_of(settings.query), path_of(settings.out), settings.workers)
    print(f"{rows:,} sequences answered: {settings.out}")
