"""The console: pages for a browser, over the same operations as the API."""
