"""An evaluation run's life: `start` checks and queues it, `advance` moves it on, and `control` stops and resumes it."""
