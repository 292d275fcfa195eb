"""Drives headless Chromium over its debugging pipe, with real pointer and key events."""
import base64
import json
import os
import pathlib
import select
import shutil
import subprocess
import tempfile

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--remote-debugging-pipe"]
PATIENCE = 120
CTRL, SHIFT = 2, 8
# The browser itself acts on a key only if it has its code.
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "PageUp": 33, "PageDown": 34, "End": 35,
             "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self):
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        assert program, "these tests need chromium on PATH"
        self.profile = tempfile.mkdtemp(prefix="tracefit-chromium-")
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium reads descriptor 3 and writes descriptor 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *FLAGS,
             *sandbox, f"--user-data-dir={self.profile}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread, self.sent, self.events, self.session = b"", 0, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1300, 900)

    def close(self):
        self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            shutil.rmtree(self.profile, ignore_errors=True)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium hangs"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "Chromium ended"
            self.unread += chunk
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def resize(self, width, height, scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def load(self, method, **params):
        self.events = []
        self.call(method, **params)
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.settle()

    def open(self, file, fragment=""):
        """As someone who has not seen the page before: the query makes its address a new one."""
        self.call("Page.resetNavigationHistory")
        self.load("Page.navigate",
                  url=f"{pathlib.Path(file).resolve().as_uri()}?{self.sent}{fragment}")

    def until(self, condition):
        self.eval(f"new Promise(function check(done) {{ if ({condition}) done(); "
                  "else setTimeout(check, 20, done); })")
        self.settle()

    def go(self, steps):
        """Back or Forward, within the page."""
        self.eval("new Promise(done => { addEventListener('popstate', () => done(), {once: true});"
                  f"history.go({steps}); }})")
        self.settle()

    def eval(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def settle(self):
        """Waits until the page has drawn, and checks that nothing went wrong on it."""
        self.eval("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert not self.seen("Runtime.exceptionThrown", "Page.javascriptDialogOpening")
        assert not [log for log in self.seen("Log.entryAdded") if log["entry"]["level"] == "error"]

    def each(self, selector, expression):
        """`expression` of each element, which it calls `it`."""
        return self.eval(f"[...document.querySelectorAll({json.dumps(selector)})]"
                         f".map(it => {expression})")

    def texts(self, selector):
        return self.each(selector, "it.textContent")

    def text(self, selector):
        return self.texts(selector)[0]

    def box(self, selector, text=None):
        """Scrolls to the first such element, or the first with that text, and gives its place."""
        index = 0 if text is None else self.texts(selector).index(text)
        element = f"document.querySelectorAll({json.dumps(selector)})[{index}]"
        self.eval(f"{element}.scrollIntoView({{block: 'center'}})")
        self.settle()
        return self.eval(f"{element}.getBoundingClientRect().toJSON()")

    def mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)

    def click_at(self, x, y, times=1):
        for count in range(1, times + 1):
            for kind in ("mousePressed", "mouseReleased"):
                self.mouse(kind, x, y, button="left", clickCount=count)
        self.settle()

    def click(self, selector, text=None):
        box = self.box(selector, text)
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def drag(self, x0, x1, y, modifiers=0):
        for kind, x in (("mousePressed", x0), ("mouseMoved", x1), ("mouseReleased", x1)):
            self.mouse(kind, x, y, button="left", clickCount=1, modifiers=modifiers,
                       buttons=int(kind != "mouseReleased"))
        self.settle()

    def hover(self, x, y):
        """Gives the tooltip there as (title, its rows as a dictionary), or None."""
        self.mouse("mouseMoved", x, y)
        self.settle()
        title = self.texts("#tooltip:not([hidden]) b")
        rows = dict(zip(self.texts("#tooltip dt"), self.texts("#tooltip dd")))
        return (title[0], rows) if title else None

    def press(self, *keys, modifiers=0):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, modifiers=modifiers,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0),
                          text=text if kind == "keyDown" else "")
        self.settle()

    def focused(self, expression="it.textContent"):
        return self.eval(f"(it => {expression})(document.activeElement)")

    def tab_to(self, selector):
        """From the start of its section, unless the focus is in that already."""
        self.eval(f"(it => it?.contains(document.activeElement) || it?.focus())"
                  f"(document.querySelector({json.dumps(selector)}).closest('section'))")
        for _ in range(100):
            self.call("Input.dispatchKeyEvent", type="rawKeyDown", key="Tab",
                      windowsVirtualKeyCode=KEY_CODES["Tab"])
            if self.focused(f"it.matches({json.dumps(selector)})"):
                return self.settle()
        raise AssertionError(f"Tab never gets to {selector}")

    def type(self, selector, text):
        self.each(selector, "(it.focus(), it.select())")
        self.call("Input.insertText", text=text)
        self.settle()

    def screenshot(self, file):
        picture = self.call("Page.captureScreenshot")["data"]
        pathlib.Path(file).write_bytes(base64.b64decode(picture))
