"""CEL, for the rules of CRDs and for policies.

It is interpreted here because the runtimes for Python lack Kubernetes' libraries, unknown values, lists that
compare as sets, and a count of their work. Types are checked as an expression runs, not before.
"""
