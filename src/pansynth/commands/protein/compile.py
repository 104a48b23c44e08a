from pansynth.commands.protein.sweep import check_own_output
from pansynth.protein.bundle import read_model
from pansynth.protein.compiler.build import compile_model, write_compiled
from pansynth.protein.encrypted.designs import DESIGNS
from pansynth.protein.metrics import as_text
from pansynth.protein.outputs import CIRCUIT, check_output
from pansynth.protein.sequences import read_fragments
from pansynth.protein.settings import CompileSettings, path_of


def run(settings: CompileSettings) -> None:
    out, calibration = path_of(settings.out), path_of(settings.calibration)
    check_own_output(out)
    check_output(out, CIRCUIT)
    model = read_model(path_of(settings.model), path_of(settings.tokenizer))
    tokens = read_fragments(calibration).tokens if calibration else None
    out.parent.mkdir(parents=True, exist_ok=True)  # fails now, if it is going to
    circuit, report = compile_model(model, tokens, DESIGNS[settings.circuit], settings.steps, settings.seed)
    written = write_compiled(circuit, report, out)
    print(
        *report.approximations, "", as_text(report.metrics), f"Circuit: {out}", f"Report: {written}", sep="\n"
    )
