"""What the server takes on."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Limits:
    queue: int = 16  # requests that are being received, waiting or worked on
    megabytes: int = 50
    megapixels: int = 50
    seconds: float = 120  # for an upload, so that a stalled one gives up its place
