"""Models of PPV, from the site law to the blend, and their JSON form."""
