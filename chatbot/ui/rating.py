"""The rating page. The browser gets two texts and a number, and nothing that names a method."""

from typing import Any

import gradio as gr

from chatbot.spans import spans
from chatbot.study.pairs import QUESTIONS
from chatbot.study.ratings import Showing, Study
from chatbot.ui.panels import render
from retrieval.base.errors import UserError

ANSWERS = ("A", "B", "Both make no sense")
MAX_NAME = 80


def rating_page(study: Study) -> Any:
    with (
        gr.Blocks(title="pcmi-chat study", analytics_enabled=False) as page,
        gr.Column(elem_id="rating"),
    ):
        with gr.Row(elem_classes="line") as door:
            name = gr.Textbox(
                "", label="Your name", info="Use the same one to go on later.", elem_id="rater"
            )
            start = gr.Button("Start", variant="primary", scale=0)
        shown = gr.HTML(apply_default_css=False)
        pair = gr.Number(visible=False, precision=0)
        with gr.Column(visible=False) as form:
            answer = gr.Radio(ANSWERS, label="Your choice", elem_id="answer")
            words = gr.CheckboxGroup(
                label="Mark the words that acknowledge", visible=False, elem_id="marks"
            )
            submit = gr.Button("Next", variant="primary")
        notice = gr.HTML(apply_default_css=False)

        def show_next(rater: str) -> dict[Any, Any]:
            waiting = study.waiting(_rater(rater))
            showing = study.showing(waiting[0], _rater(rater)) if waiting else None
            return {
                door: gr.Row(visible=False),
                shown: render("rating", showing=showing, left=len(waiting), questions=QUESTIONS),
                pair: showing and showing.id,
                form: gr.Column(visible=bool(showing)),
                answer: None,
                words: gr.CheckboxGroup(value=[], visible=False),
            }

        def offer_words(rater: str, number: int, picked: str | None) -> dict[Any, Any]:
            options = _markable(study.showing(number, _rater(rater)), picked)
            return {words: gr.CheckboxGroup(options, value=[], visible=bool(options))}

        def rate(rater: str, number: int, picked: str | None, marked: list[int]) -> dict[Any, Any]:
            showing = study.showing(number, _rater(rater))
            if picked not in ANSWERS:
                raise UserError("Choose A, B or neither first.")
            markable = [index for _, index in _markable(showing, picked) if index in marked]
            if _markable(showing, picked) and not markable:
                raise UserError("Mark at least one word first.")
            study.rate(
                number, _rater(rater), (*showing.order, "neither")[ANSWERS.index(picked)], markable
            )
            return show_next(rater)

        def on(triggers: list[Any], action: Any, inputs: list[Any]) -> None:
            def handle(*values: Any) -> dict[Any, Any]:
                try:
                    return {notice: "", **action(*values)}
                except UserError as error:
                    text = render("notice", text=error, kind="error")
                    return {notice: f'<div class="pcmi">{text}</div>'}

            outputs = [door, shown, pair, form, answer, words, notice]
            # Gradio checks a value against the choices in its own memory, which a restart empties.
            options = {"preprocess": False, "queue": False, "show_progress": "hidden"}
            gr.on(triggers, handle, inputs, outputs, api_visibility="private", **options)

        on([name.submit, start.click], show_next, [name])
        on([answer.input], offer_words, [name, pair, answer])
        on([submit.click], rate, [name, pair, answer, words])
    return page


def _rater(name: str) -> str:
    if not 0 < len(name.strip()) <= MAX_NAME:
        raise UserError(f"Enter a name of up to {MAX_NAME} characters.")
    return " ".join(name.casefold().split())


def _markable(showing: Showing, picked: str | None) -> list[tuple[str, int]]:
    if showing.pair.question != "acknowledgement" or picked not in ANSWERS[:2]:
        return []
    chosen = getattr(showing.pair, showing.order[ANSWERS.index(picked)])
    return [
        (text.strip(), i)
        for i, text in enumerate(spans(chosen, by_word=True).texts)
        if text.strip()
    ]
