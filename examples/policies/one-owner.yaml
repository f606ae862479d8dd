# Two releases claimed one object, and each undid the other's work.
id: one-owner-per-object
check: ownership
severity: error
