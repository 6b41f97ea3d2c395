"""From the bytes of a monitoring file to metric records. No web and no database."""
