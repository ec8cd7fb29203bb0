"""A receive-only recording server (RFC 7865 and 7866) that streams callers to the service."""
