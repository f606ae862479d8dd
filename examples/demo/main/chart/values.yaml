role: management
