"""The types of the entries that workers write for each other."""

HELLO = "hello"  # a worker's first entry
BEAT = "beat"  # names the workers that its sender doubts, and lists its own calls if asked
GONE = "gone"  # the worker in `owner` has stopped, or was found dead
BURIAL = "burial"  # the end of a dead worker's call
TAKEN = "taken"  # the stream in `owner` must give up, since the call is on another

# A request and its answers have the same token in `owner`.
CHANGE = "change"
ERASE = "erase"
ANSWER = "answer"
