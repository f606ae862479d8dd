# A one-shot unit starts one more Helm release at the end of a fresh install, and that release
# took itself for an upgrade.
id: is-upgrade-survives-the-extra-pass
check: stable-flag
when: objects.exists(o, o.metadata.name == "one-shot-job")
remedy: Record the flag that the completed release used, and reuse it while the chart version is the same.
with:
  object: Secret/platform-values
  field: stringData.values.state.is_upgrade
  expect: {install: false, next-version: true}
