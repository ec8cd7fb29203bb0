"""Frame descriptors that a small net has learned by imitating Whisper's encoder."""
