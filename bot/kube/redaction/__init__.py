"""Keeping secrets out of all that daytwo prints. docs/security.md states the rules."""

from bot.kube.redaction.outlines import outlined
from bot.kube.redaction.redactor import HIDDEN, Redactor
from bot.kube.redaction.secrets import as_secret, is_secret_field, masked, may_hold_password, names_credential

__all__ = [
    "HIDDEN",
    "Redactor",
    "as_secret",
    "is_secret_field",
    "masked",
    "may_hold_password",
    "names_credential",
    "outlined",
]
