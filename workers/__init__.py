"""The Celery worker and the processes in which it trains."""
