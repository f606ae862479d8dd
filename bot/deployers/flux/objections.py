"""What Flux's controllers refuse although it can be built and is valid."""

from collections.abc import Iterator

from bot.deployers.flux.rules import is_marked
from bot.kube.objects import dig, is_kustomization, is_secret, text_at
from bot.model.deployer import Objection
from bot.model.scenario import Scenario
from bot.model.snapshot import Snapshot


def objections(snapshot: Snapshot, _: Scenario) -> Iterator[Objection]:
    for one in snapshot.objects:
        if one.ref[:2] == ("source.toolkit.fluxcd.io", "HelmRepository"):
            url, is_oci = text_at(one.body, "spec", "url"), dig(one.body, "spec", "type") == "oci"
            if url.startswith("oci://") and not is_oci:
                text = "Flux refuses a HelmRepository with an oci:// address and no `type: oci`"
                yield Objection(one, ("spec", "url"), text, "Add `type: oci`.")
            elif url.startswith(("http://", "https://")) and is_oci:
                text = "Flux refuses a HelmRepository of `type: oci` whose address is not oci://"
                yield Objection(one, ("spec", "url"), text, "Correct the address, or drop `type`.")
        elif is_secret(one.ref) and "sops" in one.body and not is_marked(one.body, "decrypt", "disabled"):
            unit = snapshot.node_of(one).owner
            # One that is not in the repository may have been given `decryption` where it was made.
            if (
                unit
                and unit.source
                and is_kustomization(unit.ref)
                and not dig(unit.body, "spec", "decryption")
            ):
                text = f"{unit.ref} has no `decryption`, so this encrypted Secret fails all that it applies"
                yield Objection(
                    one, ("sops",), text, f"Give {unit.ref} a `decryption` with `provider: sops`."
                )
