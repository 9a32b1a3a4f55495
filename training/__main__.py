"""For `accelerate launch -m training`."""

from training.cli import main

raise SystemExit(main())
