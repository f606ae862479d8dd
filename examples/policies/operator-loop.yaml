# An operator upgraded the release every minute, because one template never rendered the same twice.
id: renders-the-same-twice
check: converges
severity: error
remedy: Render nothing that depends on the clock or on chance; the operator upgrades whenever a dry run differs.
