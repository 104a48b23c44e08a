from pansynth.commands.protein.sweep import check_own_output
from pansynth.protein.encrypted.client import decrypt
from pansynth.protein.scores import scored_rows
from pansynth.protein.settings import DecryptSettings, path_of


def run(settings: DecryptSettings) -> None:
    check_own_output(path_of(settings.out))
    scores = decrypt(path_of(settings.answer), path_of(settings.secret_key), path_of(settings.out))
    print(f"{scored_rows(scores).sum():,} of {len(scores):,} sequences scored: {settings.out}")
