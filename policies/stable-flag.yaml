id: stable-flag
check: stable-flag
remedy: record the value that the completed release used, and reuse it while the chart version is the same
