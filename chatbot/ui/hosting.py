"""Serving a page: our theme and files, with nothing sent out and no other file handed out."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.responses import FileResponse
from starlette.routing import Route

from chatbot.address import Address
from chatbot.limits import MAX_QUEUE, MAX_SAVED_CHAT_BYTES
from chatbot.ui.exports import PLOTLY
from chatbot.ui.panels import PAGE

log = logging.getLogger(__name__)


def until_interrupted(start: Callable[[], object], address: Address) -> None:
    try:
        start()
        log.info("Open http://%s:%d", address.host, address.port)
        threading.Event().wait()
    except KeyboardInterrupt:
        os._exit(130)  # all that is finished is committed, and a running turn is not worth a wait


def host(page: Any, address: Address) -> Any:
    # Or after each turn, Gradio would sum up all earlier ones for a monitor that is switched off.
    os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(sys.maxsize)
    page.queue(max_size=MAX_QUEUE, api_open=True)  # the quick actions skip the queue
    page.launch(
        server_name=address.host,
        server_port=address.port,
        auth=address.login,
        prevent_thread_lock=True,
        quiet=True,
        share=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        run_history=False,
        state_session_capacity=256,  # Gradio keeps each tab's last panels, which we never read
        footer_links=[],
        max_file_size=MAX_SAVED_CHAT_BYTES,
        theme=_theme(),
        css_paths=[PAGE / "layout.css"],
        head='<link rel="stylesheet" href="pcmi/panels.css">',
        favicon_path=PAGE / "icon.svg",
        app_kwargs={
            "routes": [_route(path) for path in (PLOTLY, PAGE / "panels.css", *PAGE.glob("*.js"))]
        },
    )
    return page


def _route(path: Path) -> Route:
    return Route(
        f"/pcmi/{path.name}", lambda _: FileResponse(path, headers={"Cache-Control": "no-cache"})
    )


def _theme() -> Any:
    colours = {
        "body_background_fill": "page",
        "body_text_color": "ink",
        "body_text_color_subdued": "muted",
        "block_background_fill": "card",
        "block_info_text_color": "muted",
        "block_title_text_color": "ink",
        "background_fill_primary": "card",
        "border_color_primary": "line",
        "input_background_fill": "card",
        "input_placeholder_color": "muted",
        "slider_color": "accent",
        "checkbox_background_color_selected": "accent",
        "button_primary_background_fill": "accent",
        "button_primary_background_fill_hover": "accent",
        "button_primary_text_color": "card",
        "button_secondary_background_fill": "wash",
        "button_secondary_background_fill_hover": "line",
        "button_secondary_text_color": "ink",
    }
    both = {
        name + mode: f"var(--{colour})"
        for name, colour in colours.items()
        for mode in ("", "_dark")
    }
    theme = gr.themes.Base(
        primary_hue="violet", font=["system-ui", "sans-serif"], font_mono=["monospace"]
    )
    return theme.set(
        **both,
        color_accent="var(--accent)",
        input_border_width="1px",
        button_large_text_size="14px",
    )
