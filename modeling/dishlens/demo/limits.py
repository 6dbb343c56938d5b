"""What the page allows. docs/page.md and the page itself state these."""

UPLOAD_MB = 40
STORED_MB = 2000  # All visitors' uploads together.
REQUEST_BYTES = 100_000  # Any request but an upload.
TEXT_LENGTH = 500  # Of one filter or name.
QUEUE = 64  # Requests that may wait.
KEEP_MINUTES = 15
SWEEP_SECONDS = 30
EXAMPLES = 12
REMEMBERED_PHOTOS = 64  # Their vectors, so that a correction needs no backbone.
REMEMBERED_VISITS = 16  # Gradio keeps the last reply to each.

TOO_LARGE = f"The photo is over the limit of {UPLOAD_MB} MB. Make it smaller and try again."
FULL = f"The page holds its limit of {STORED_MB:,} MB of uploads. Try again in a few minutes."
