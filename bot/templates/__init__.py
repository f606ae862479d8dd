"""A chart's templates, parsed once: what they read, call and branch on."""
