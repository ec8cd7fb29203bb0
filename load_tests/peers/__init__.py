"""What the service is measured against. Each takes calls on the native route."""
