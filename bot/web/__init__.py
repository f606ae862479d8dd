"""The webhook: authenticate, filter, enqueue."""
