"""The sockets that carry audio and events: WebSockets, and AudioSocket over TCP."""
