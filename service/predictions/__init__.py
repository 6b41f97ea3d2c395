"""PPV for planned blasts, from models held in memory."""
