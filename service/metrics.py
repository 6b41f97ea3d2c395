"""What this process counts for Prometheus. No label names a site."""

from prometheus_client import Counter, Histogram

REQUEST_SECONDS = Histogram(
    "ppvcast_request_seconds",
    "Time taken to answer a request.",
    ["operation", "status"],
    buckets=(0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60),
)
FALLBACKS = Counter(
    "ppvcast_fallbacks", "Answers that did not come from the site's chosen model.", ["reason"]
)
