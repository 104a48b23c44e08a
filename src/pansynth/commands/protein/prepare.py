from pansynth.commands.protein.sweep import check_own_output
from pansynth.protein.dataset import prepare
from pansynth.protein.settings import PrepareSettings, path_of


def run(settings: PrepareSettings) -> None:
    check_own_output(path_of(settings.out) / "dataset.json")
    sizes = prepare(settings)
    print(", ".join(f"{size:,} {name}" for name, size in sizes.items()), "in", settings.out)
