"""What must last: calls, their turns, and the webhooks that are yet to be sent."""
