id: dependency-graph
check: dependency-graph
remedy: mend dependsOn so that every unit waits for units that exist, and none for itself
