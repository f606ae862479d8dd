"""The stand-ins for Helm's random, clock and map-order functions change only what chance decides."""

import re

import pytest

from bot.kube import documents
from bot.model.snapshot import UNSEEDED
from bot.templates import stand_ins
from tests.rehearsal.charts import config, rehearse
from tests.upgrade.pairs import HELMS

# Helm takes a quarter of a second for each RSA key, so the calls share a key of another type.
_GIVEN = '{{ $key := genPrivateKey "ecdsa" }}{{ $ca := genCAWithKey "ca" 1 $key }}{{ $map := .Values.map }}'
# Each call, and something of its result that is the same every time.
_CERTIFICATE = '(CALL).Cert | splitList "\\n" | first'
CALLS = {
    "randAlphaNum 20": 'regexMatch "^[a-zA-Z0-9]{20}$" (CALL)',
    "randAlpha 20": 'regexMatch "^[a-zA-Z]{20}$" (CALL)',
    "randNumeric 20": 'regexMatch "^[0-9]{20}$" (CALL)',
    "20 | randAscii": 'regexMatch "^[ -~]{20}$" (CALL)',
    "randBytes 20": "CALL | b64dec | len",
    "randInt 1000000 9999999": "list (kindOf (CALL)) (CALL | toString | len)",
    "uuidv4": 'regexMatch "^[0-9a-f-]{14}4[0-9a-f-]{21}$" CALL',
    'shuffle "abcdefghijklmnopqrstuvwxyzé"': 'CALL | splitList "" | sortAlpha',
    'bcrypt "word"': "list (CALL | trunc 7) (CALL | len)",
    'htpasswd "user" "word"': "CALL | trunc 12",
    'encryptAES "key" "text"': 'CALL | decryptAES "key"',
    'genPrivateKey "ed25519"': 'CALL | splitList "\\n" | first',
    'genPrivateKey "ecdsa"': 'CALL | splitList "\\n" | first',
    'genPrivateKey "unheard-of"': "CALL",
    'genCA "ca" 1': '(CALL).Key | hasSuffix "PRIVATE KEY-----\\n"',  # an RSA key's stand-in is an Ed25519 key
    'genCAWithKey "ca" 1 $key': "eq $key (CALL).Key",
    'genSelfSignedCert "a" nil (list "a") 1': _CERTIFICATE,
    'genSelfSignedCertWithKey "a" (list "10.0.0.1") nil 1 $key': _CERTIFICATE,
    'genSignedCert "a" nil nil 1 $ca': _CERTIFICATE,
    'genSignedCertWithKey "a" nil nil 1 $ca $key': _CERTIFICATE,
    "now": 'list (typeOf CALL) (CALL | date "2006" | len) (CALL.After (toDate "2006" "2020"))',
    'now | date "2006-01-02"': "CALL | len",
    "now | unixEpoch": "CALL | len",
    'ago (toDate "2006" "2020")': 'hasSuffix "s" (CALL)',
    "keys $map": "list (CALL | sortAlpha) (typeOf (CALL))",
    'keys $map (dict "z" 1)': "CALL | len",
    "values $map": "list (CALL | sortAlpha) (typeOf (CALL))",
}
_LINES = [
    line
    for index, (call, steady) in enumerate(CALLS.items())
    for line in (
        f"drawn-{index}: {{{{ {call} | toJson | quote }}}}",
        f"steady-{index}: {{{{ {steady.replace('CALL', call)} | toJson | quote }}}}",
    )
]
_DATA = _GIVEN + "".join(f"\n{line}" for line in _LINES)
_TEMPLATE = f"""apiVersion: v1
kind: ConfigMap
metadata: {{name: direct}}
data: {_DATA.replace(chr(10), chr(10) + "  ")}
---
apiVersion: v1
kind: ConfigMap
metadata: {{name: through-tpl}}
data: {{{{ tpl .Values.text . | nindent 2 }}}}
"""


def test_the_chart_calls_every_function():
    assert {*stand_ins.DRAWS, *stand_ins.ORDERS} <= set(re.findall(r"\w+", " ".join(CALLS)))


def _differing(one, other):
    return {
        (name, key): (text, other[name][key])
        for name in one
        for key, text in one[name].items()
        if other[name][key] != text
    }


@pytest.mark.parametrize("helm", HELMS.values())
def test_the_real_render_differs_only_where_two_seeds_do(repo, server, helm):
    values = {"text": _DATA, "map": {letter: letter * 2 for letter in "abcdefghijkl"}}
    repo.chart(_TEMPLATE, documents.dump(values))
    repo.write(config(helm=f"'{helm}'"))
    done = server.helm("template", "app", repo.path / "chart", version=helm)
    assert not done.returncode, done.stderr
    install = rehearse(repo, ("install",)).snapshots["install"]
    assert not install.failure

    real = {body["metadata"]["name"]: body["data"] for body in documents.load_all(done.stdout)}
    ours, again = (
        {one.ref.name: one.body["data"] for one in side.rendered} for side in (install, install.again())
    )
    by_chance = _differing(ours, again)
    assert {place: texts for place, texts in _differing(real, ours).items() if place not in by_chance} == {}
    assert [place for place in by_chance if place[1].startswith("steady")] == []
    # The real functions ran in place of the stand-ins if a stand-in failed, which would prove nothing.
    assert UNSEEDED not in install.draws
