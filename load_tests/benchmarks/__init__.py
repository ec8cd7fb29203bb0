"""Speed and capacity. Each module measures one block of the performance page."""
