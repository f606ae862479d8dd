id: data-loss
check: data-loss
remedy: keep the object under its name, or waive this if it is meant to go
