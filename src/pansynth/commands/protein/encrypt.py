from pansynth.commands.protein.sweep import check_own_output
from pansynth.protein.encrypted.client import encrypt
from pansynth.protein.settings import EncryptSettings, path_of


def run(settings: EncryptSettings) -> None:
    check_own_output(path_of(settings.out))
    rows = encrypt(path_of(settings.sequences), path_of(settings.secret_key), path_of(settings.out))
    print(f"{rows:,} sequences encrypted: {settings.out}")
