"""The unseen-dish protocol of docs/papers.md, for dishlens's own heads and search on the default backbone.

python -m benchmarks.unseen_dishes DATA_FOLDER
"""

import sys
from pathlib import Path

from dishlens import quiet

quiet.set_up()

from dishlens.runtime.backbone import LARGE, Backbone  # noqa: E402

from .common import record  # noqa: E402
from .papers.bench import Bench  # noqa: E402
from .papers.protocol import Protocol  # noqa: E402
from .papers.unseen import default_rates  # noqa: E402

if __name__ == "__main__":
    protocol = Protocol.of(bench := Bench(Path(sys.argv[1]), Path(__file__).parent / "work" / "unseen-dishes"))
    rates = {name: own["all"] for name, own in default_rates(bench, protocol, Backbone.pretrained(LARGE), 0).items()}
    record("accuracy", "unseen", {"recipes": len(protocol.recipes), "queries": len(protocol.queries), **rates})
