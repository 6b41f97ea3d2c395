"""Checks against a paper's own tables, which are not ours to distribute.

They are collected only when BBO_PAPER names a text copy of the paper with tab-separated tables.
"""

import os

collect_ignore = [] if os.environ.get("BBO_PAPER") else ["test_bbo_tables.py"]
