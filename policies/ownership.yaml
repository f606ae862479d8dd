id: ownership
check: ownership
remedy: Give each object one owner.
