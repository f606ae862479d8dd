id: kustomizations-prune
check: cel
remedy: Set spec.prune, so that Flux deletes what leaves the repository.
with:
  match: Kustomization
  assert: has(object.spec.prune) && object.spec.prune
  message: must prune
---
id: replicas-never-drop
check: cel
steps: [upgrade]
remedy: Scale down in a merge request of its own, with a waiver that says why it is safe.
with:
  match: StatefulSet
  assert: oldObject == null || object.spec.replicas >= oldObject.spec.replicas
  message: must not lose replicas on an upgrade
