import base64

import pytest

from bot.changes import masking
from bot.kube import documents, fields

VALUE = "s3cr3t-VALUE"
ENCODED = base64.b64encode(VALUE.encode()).decode()
SECRET = f"{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, data: {{key: {ENCODED}}}}}"


def patched(patch, target="{kind: Secret}"):
    return f"{{kind: Kustomization, spec: {{patches: [{{target: {target}, patch: '{patch}'}}]}}}}"


PLACES = {
    "data": SECRET,
    "stringData": f"{{kind: Secret, stringData: {{key: '{VALUE}: looks like a key'}}}}",
    "data of the wrong type": f"{{kind: Secret, data: [{VALUE}]}}",
    "whole Secret as a patch": patched(SECRET, "null"),
    "merge patch with any kind": patched(f"{{kind: any, data: {{key: {ENCODED}}}}}"),
    "JSON patch": patched(f"[{{op: add, path: /data/key, value: {ENCODED}}}]"),
    "JSON patch of all data": patched(f"[{{op: add, path: /data, value: {{key: {ENCODED}}}}}]", "{name: s}"),
    "target as a pattern": patched(f"[{{op: add, path: /data/k, value: {ENCODED}}}]", "{kind: Sec.*}"),
    "patch that does not parse": patched(f"data: {{key: {ENCODED}"),
    "values within a patch": patched(f"{{spec: {{values: {{extra: [{SECRET}]}}}}}}", "{kind: HelmRelease}"),
    "second document": f'{{data: {{all: "kind: Service\\n---\\n{SECRET}"}}}}',
    "here-document": f'{{data: {{run: "#!/bin/sh\\nkubectl apply -f - <<E\\n{SECRET}\\nE"}}}}',
    "literal": f"{{args: [kubectl create secret generic s --from-literal=key={VALUE}]}}",
    "named like a password": f"{{spec: {{values: {{adminPassword: {VALUE}}}}}}}",
    "variable": f"{{env: [{{name: API_TOKEN, value: {VALUE}}}]}}",
}


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_is_neither_printed_nor_missed_when_it_changes(place):
    body = documents.load(PLACES[place])
    other = documents.load(PLACES[place].replace(VALUE, "another").replace(ENCODED, "b3RoZXI="))
    found = list(fields.differences(masking.masked(body), masking.masked(other)))
    assert len(found) == 1
    shown = masking.printed(body, ()) + str([(path, masking.lines(old, ())) for path, old, _ in found])
    assert "(hidden)" in shown
    assert VALUE not in shown
    assert ENCODED not in shown


def test_a_copy_elsewhere_is_hidden_too():
    known = masking.secret_values([documents.load(patched(SECRET, "null"))])
    body = {"url": f"postgres://app:{VALUE}@db", "raw": ENCODED}
    assert masking.printed(body, known) == "url: postgres://app:(hidden)@db\nraw: (hidden)\n"


def test_all_else_is_printed_as_it_is():
    body = documents.load(patched("[{op: add, path: /data/mode, value: fast}]", "{kind: ConfigMap}"))
    body |= {"automountServiceAccountToken": False, "text": "# why\na:   1\n", "words": ["y", "1e3", "0o7"]}
    assert documents.load(masking.printed(body, ())) == body
