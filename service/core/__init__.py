"""Numbers only: nothing here knows of the web, the database, the queue or settings."""
