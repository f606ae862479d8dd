# True in the base alone, so that the upgrade has something to take away.
older: false
