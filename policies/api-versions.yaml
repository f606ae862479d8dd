id: api-versions
check: api-versions
remedy: use a version that the cluster serves
