"""The `ppvcast` command."""
