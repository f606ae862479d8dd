"""The redactor. Any text or data that could hold a secret passes through it before it is printed."""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from bot.kube import documents, fields
from bot.kube.objects import Body, Ref, dig
from bot.kube.redaction.copies import Copies, fits
from bot.kube.redaction.secrets import Hidden, Reopened, in_urls, is_secret_field, masked, values_in
from bot.plumbing.memoize import by_content

HIDDEN = "(hidden)"
_SHORT = 2000  # characters

_COMMON = re.compile(
    r"(?i)\d{,5}|true|false|null|none|(en|dis)abled?|default|admin|root|user(name)?|password|secret|token"
    r"|https?|localhost|127\.0\.0\.1|0\.0\.0\.0|postgres(ql)?|mysql|redis|info|debug|error"
)


@by_content
def _secrets_in(body: Body) -> frozenset[str]:
    return frozenset(one for one in values_in(masked(body)) if not _COMMON.fullmatch(one))


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets = frozenset(secrets)
        self._masked: dict[int, tuple[Body, Any]] = {}  # the body is kept so that its id stays its own
        self._searched: dict[int, tuple[Body, frozenset[str]]] = {}

    @staticmethod
    def of(
        bodies: Iterable[Body], public: Iterable[str] = (), earlier: Iterable["Redactor"] = ()
    ) -> "Redactor":
        """For the secrets in these objects and values. What is part of a name is printed anyway.

        A body that one of the `earlier` has searched is not searched again.
        """
        known = {mark: entry for one in earlier for mark, entry in one._searched.items()}
        searched, names = {}, set(public)
        for body in bodies:
            names.update(str(dig(body, "metadata", key)) for key in ("name", "namespace"))
            if body.get("kind") != "CustomResourceDefinition":  # large, and only a schema
                searched[id(body)] = known.get(id(body)) or (body, _secrets_in(body))
        found = {secret for _, secrets in searched.values() for secret in secrets}
        named = f"-{'- -'.join(names)}-"
        redactor = Redactor(one for one in found if f"-{one}-" not in named)
        redactor._searched = searched
        return redactor

    @cached_property
    def _copies(self) -> Copies:
        return Copies(self.secrets)

    @cached_property
    def _short_copies(self) -> Copies:
        """Most texts are too short to hold the whole files among the secrets, whose forms cost the most."""
        return Copies(secret for secret in self.secrets if fits(secret, _SHORT))

    def text(self, text: str) -> str:
        """Hides every copy of a secret. Call it before truncating: a part of a secret is not recognised."""
        parts, done = [], -1
        copies = (self._short_copies if len(text) <= _SHORT else self._copies).spans(text)
        for start, end in sorted([*copies, *((at, at + len(secret)) for at, secret in in_urls(text))]):
            if start > done:
                parts += [text[max(done, 0) : start], HIDDEN]
            done = max(done, end)
        return "".join(parts) + text[max(done, 0) :]

    def data(self, value: Any) -> Any:
        """Any JSON, with secrets and their copies hidden. Embedded YAML without a secret stays as written."""
        return self._plain(masked(value, keep_text=True))

    def field(
        self, ref: Ref, bodies: Iterable[Body], path: fields.FieldPath, value: Any, width: int = 100
    ) -> str:
        """A field's value on one line, for a finding. `bodies` are the versions of its object."""
        if value is fields.MISSING:
            return repr(value)
        if is_secret_field(ref, path) or any(self._covers(body, path) for body in bodies):
            return HIDDEN
        plain = self.data(value)
        text = HIDDEN if plain == HIDDEN else json.dumps(plain, ensure_ascii=False)
        return text if len(text) <= width else re.sub(r"[^\s,:\[{]*$", "", text[:width]) + "…"

    def _covers(self, body: Body, path: fields.FieldPath) -> bool:
        if id(body) not in self._masked:
            self._masked[id(body)] = body, masked(body)
        value = self._masked[id(body)][1]
        for part in path:
            if isinstance(value, Hidden):
                break
            # A key that this version lacks is as secret as all those beside it.
            beside = value.values() if isinstance(value, dict) and part not in value else ()
            if beside and all(isinstance(one, Hidden) for one in beside):
                return True
            value = fields.get(value, (part,))
        return isinstance(value, Hidden)

    def _plain(self, value: Any) -> Any:
        if isinstance(value, Reopened):
            return "---\n".join(documents.dump(self._plain(document)) for document in value)
        if isinstance(value, dict):
            # A key that is a plain word is structure, even if some password is the same word.
            return {
                k if str(k).isalpha() and str(k).islower() else self._plain(k): self._plain(v)
                for k, v in value.items()
            }
        if isinstance(value, list):
            return [self._plain(item) for item in value]
        if isinstance(value, str):
            return self.text(value)
        return HIDDEN if isinstance(value, Hidden) or HIDDEN in self.text(str(value)) else value
