"""A person at the console, who finds things by their labels."""

from service.keys.operations import create_key


def make_key(database, scope, *sites):
    """The key's id, and the key."""
    with database.write() as session:
        row, secret = create_key(session, "test", scope, sites)
    return row.id, secret


class Visitor:
    def __init__(self, page, address):
        self.page, self.address = page, address
        self.surprises = []
        """Dialogs, scripts that failed or were blocked, and requests to anywhere else."""
        page.on("dialog", self.surprises.append)
        page.on("pageerror", self.surprises.append)
        page.on("console", self._heard)
        page.on("request", self._requested)

    def _heard(self, message):
        if "responded with a status of 4" not in message.text:
            self.surprises.append(message.text)

    def _requested(self, request):
        if not request.url.startswith((self.address, "data:")):
            self.surprises.append(request.url)

    def open(self, path):
        return self.page.goto(self.address + path).status

    def follow(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("link", name=name, exact=True).first.press("Enter")

    def fill(self, values):
        for label, value in values.items():
            field = self.page.locator(f'label:has(> span:text-is("{label}")) :is(input, select)')
            if field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(value)
            else:
                field.fill(str(value))

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).first

    def press(self, name):
        with self.page.expect_navigation():
            self.button(name).press("Enter")

    def attach(self, text, name="log.csv"):
        file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
        self.page.locator("input[type=file]").set_input_files(file)

    def send(self, name):
        """Press a button of a form that keeps its file."""
        with self.page.expect_response(lambda reply: reply.request.method == "POST"):
            self.button(name).press("Enter")
        self.page.locator("form[aria-busy]").wait_for(state="detached")

    def sign_in(self, key):
        self.page.get_by_label("API key").fill(key)
        self.press("Sign in")

    def text(self, selector="main"):
        return " ".join(self.page.locator(selector).inner_text().split())
