"""The page as others host it: restarted, in a frame behind a proxy, and with more components."""

import contextlib
import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import gradio as gr
import httpx
import pytest
import uvicorn
from fastapi import FastAPI
from PIL import Image
from playwright.sync_api import expect

from dishlens.demo import Page, build

SANDBOX = "allow-downloads allow-forms allow-modals allow-popups allow-same-origin allow-scripts"


@contextlib.contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def like_a_space(port):
    """The address of a site whose frame, of another origin, reaches `port` through a proxy."""

    class Proxy(Quiet):
        def do_GET(self):
            headers = {**self.headers, "Host": f"127.0.0.1:{port}", "X-Forwarded-Host": self.headers["Host"]}
            headers["Accept-Encoding"] = "identity"  # Firefox refuses Brotli of unknown length from this simple proxy.
            with (
                contextlib.suppress(OSError),
                contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as page,
            ):
                page.request(
                    self.command, self.path, self.rfile.read(int(self.headers["Content-Length"] or 0)), headers
                )
                self.send_response_only((reply := page.getresponse()).status)
                for name, value in reply.getheaders():
                    if name != "transfer-encoding":
                        self.send_header(name, value)
                self.end_headers()
                while part := reply.read1():
                    self.wfile.write(part)

        do_POST = do_GET

    class Site(Quiet):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<iframe src="{proxy}" sandbox="{SANDBOX}" width=1200 height=2400></iframe>'.encode())

    with serving(Proxy) as proxy, serving(Site) as site:
        yield site


def mirror():
    """One more component, which takes a file and gives one."""
    given, mirrored = gr.Image(type="pil", elem_id="given"), gr.Image(elem_id="mirrored", interactive=False)
    given.upload(lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT), given, mirrored)


def expect_mirror_to_work(page, photo):
    page.locator("#given").scroll_into_view_if_needed()
    page.set_input_files("#given input[type=file]", photo)
    for image in ("#given img", "#mirrored img"):
        expect(page.locator(image)).to_have_js_property("naturalWidth", 96)


def test_a_visit_in_a_space_outlasts_a_restart(browser, open_tab, visitor_of, page_lens, photo):
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright cannot give a file to a frame of a stock Firefox")
    first = Page(page_lens, extra=mirror)
    port = urlsplit(first.url).port
    with like_a_space(port) as address, open_tab(address) as tab:
        with first:
            visitor = visitor_of(frame := tab.frames[1])
            asked = []
            tab.on("request", lambda sent: asked.append(urlsplit(sent.url).port))
            visitor.ask_about(photo)
            visitor.expect_map(page_lens.explain(photo))
            expect_mirror_to_work(frame, photo)
            assert port not in asked
            uploads = list(first.uploads.folder.glob("*/dishlens-photo"))
            assert {httpx.get(f"{first.url}gradio_api/file={path}").status_code for path in uploads} == {404}
        for path in uploads:
            path.unlink(missing_ok=True)

        with Page(page_lens, port=port, extra=mirror):
            visitor.checkbox("salt").click()
            frame.get_by_label("Without").fill("peanut")
            visitor.expect_recipes(page_lens(photo, absent=["salt"], without=["peanut"]))
            expect(frame.locator(".yours-list .chip")).to_have_text(["no salt ×"])

            # Gradio answers a lost connection by loading the page again.
            tab.route("**/queue/join*", lambda route: route.abort(), times=1)
            with tab.expect_event("framenavigated"):
                visitor.checkbox("tofu").click()
            expect(frame.locator(".yours-list .chip")).to_have_text(["no salt ×"])
            expect(frame.get_by_label("Without")).to_have_value("peanut")
            expect(visitor.titles).to_have_count(8)
            expect(frame.locator("#map-frame")).to_have_attribute("data-state", "done")


def test_the_blocks_work_inside_another_app(open_tab, visitor_of, page_lens, photo):
    with gr.Blocks(analytics_enabled=False) as blocks:
        mirror()
        build(page_lens)
    started = threading.Event()

    class Server(uvicorn.Server):
        async def startup(self, sockets=None):
            await super().startup(sockets)
            started.set()

    app = gr.mount_gradio_app(
        FastAPI(), blocks, "/food", ssr_mode=False, theme=gr.themes.Base(font="Arial", font_mono="monospace")
    )
    server = Server(uvicorn.Config(app, "127.0.0.1", 0, log_level="error"))
    threading.Thread(target=server.run, daemon=True).start()
    assert started.wait(30)
    try:
        with open_tab(f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}/food/") as tab:
            visitor = visitor_of(tab)
            visitor.ask_about(photo)
            visitor.checkbox("tofu").click()
            visitor.expect_recipes(page_lens(photo, absent=["tofu"]))
            expect(visitor.map).to_be_visible()
            expect_mirror_to_work(tab, photo)
    finally:
        server.should_exit = True
