"""The error behind every refused request."""


class Refusal(Exception):
    """The data or settings cannot give an honest answer. The message names the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
