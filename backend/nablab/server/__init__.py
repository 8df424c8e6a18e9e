"""The HTTP and WebSocket face of the runs service, and the page."""
