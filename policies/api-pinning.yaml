id: api-pinning
check: api-pinning
remedy: Name the version in the call, as `resource.version.group`, so that a cluster upgrade cannot change what it reads.
