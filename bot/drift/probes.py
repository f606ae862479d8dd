"""The further renders that tell causes apart. The source only picks among them: it decides no finding."""

from collections.abc import Callable, Iterator

from bot.rehearsal import steps
from bot.rehearsal.steps import Step

# Go starts a small map at one of eight places, so two keys swap in one render of eight at worst.
# 32 repeats and the step's own render then all agree in 1.2% of runs.
MANY = 32
FEW = 3  # the probes for the clock and for `lookup` count among them
LARGE = 250_000  # characters of templates and values from which a render takes seconds

_CALL = r"(?:\{\{-?|[(|=]|\b(?:range|with))\s*"
_CHANCE = r"\b(?:rand[A-Z]\w+|uuidv4|gen(?:CA|PrivateKey|S\w+Cert)\w*|htpasswd|bcrypt|encryptAES|shuffle)\b"
_CLOCK = rf"{_CALL}(?:now|ago)\b|(?<![\w.$])now\s*(?:[|)]|-?\}}\}}|\.[A-Z]|\"[A-Z])"
_LOOKUP = r"\blookup\s+[\"`$.(]"
_RELEASE = r"\.(?:IsInstall|IsUpgrade|Revision)\b"
_UNSORTED = (
    rf"(?:(?<!sortAlpha )(?<!len ){_CALL}(?:keys|values)\s+[.$(]|\|\s*(?:keys|values)\s*(?=[|)]|-?\}}\}}))"
    r"(?![^}\n]{0,200}\|\s*(?:sortAlpha|len)\b)"
)
_FEW_OUTCOMES = r"\b(?:randInt|shuffle)\b"


def wanted(deployer: str, mentions: Callable[[str], bool]) -> Iterator[Step]:
    chance, clock = mentions(_CHANCE), mentions(_CLOCK)
    lookup = deployer != "argocd" and mentions(_LOOKUP)
    state = lookup or (deployer != "argocd" and mentions(_RELEASE))
    if mentions(_UNSORTED) or mentions(_FEW_OUTCOMES):
        repeats = FEW - clock - lookup if mentions(rf"(?s)\A.{{{LARGE}}}") else MANY
    elif deployer == "argocd":
        # There all steps are one render, so with no repeat the scan alone would pass the chart.
        repeats = 1
    else:
        # Elsewhere each revision is a sample already, and a repeat only tells chance from the rest.
        repeats = int((chance or state) and not clock)
    yield from (steps.repeat("reconcile", sample) for sample in range(1, repeats + 1))
    if clock:
        yield steps.repeat("reconcile", MANY + 1, later=1)
    if lookup:
        yield steps.FOURTH
    if chance and state:
        yield steps.repeat("install")
