id: converges
check: converges
remedy: Make the template give the same text for the same values.
