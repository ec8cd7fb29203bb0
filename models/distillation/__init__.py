"""Teach the small net to imitate Whisper. Only `make net` runs this, and only it needs PyTorch."""
